// An SQL call: its arguments, and returning its result.
#pragma once

#include "pg/arguments.h"

// Defines an SQL-callable function, whose body has a `Call &call` and returns a Datum.
#define CDC_FUNCTION(name)                                                                                             \
    static Datum name(cdc::api::Call &call);                                                                           \
    extern "C" {                                                                                                       \
    PGDLLEXPORT Datum cdc_scd_##name(PG_FUNCTION_ARGS);                                                                \
    PG_FUNCTION_INFO_V1(cdc_scd_##name);                                                                               \
    }                                                                                                                  \
    Datum cdc_scd_##name(PG_FUNCTION_ARGS)                                                                             \
    {                                                                                                                  \
        return cdc::api::enter(fcinfo, name);                                                                          \
    }                                                                                                                  \
    static Datum name(cdc::api::Call &call)

namespace cdc::api {

class Call : public pg::Arguments {
public:
    using Arguments::Arguments;

    Datum null();
    Datum row(const Vec<std::optional<Datum>> &values);
    // For a set-returning function: call start_set, and then emit for each row.
    void start_set();
    // Takes back the rows so far.
    void clear_set() const;
    void emit(Datum *values, bool *nulls) const;
    void emit(std::initializer_list<NullableDatum> cells) const;

    FunctionCallInfo info() const { return info_; }
};

inline NullableDatum text_or_null(const char *string)
{
    return {string != nullptr ? CStringGetTextDatum(string) : 0, string == nullptr};
}

// Checks that the library matches the installed extension, and runs the function.
Datum enter(FunctionCallInfo info, Datum (*function)(Call &));

} // namespace cdc::api
