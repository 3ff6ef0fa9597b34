// Reading an SQL call's arguments and returning its result.
#pragma once

#include "pg/relation.h"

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

// Arguments are taken in order, so that the code reads like the function's declaration.
class Call {
public:
    explicit Call(FunctionCallInfo info) : info_(info) {}

    // These refuse NULL.
    const char *string(const char *name) { return TextDatumGetCString(required(name)); }
    bool boolean(const char *name) { return DatumGetBool(required(name)); }
    int32 integer(const char *name) { return DatumGetInt32(required(name)); }
    int64 bigint(const char *name) { return DatumGetInt64(required(name)); }
    Interval duration(const char *name);
    Oid relation(const char *name);
    // The table whose row type an argument such as NULL::customers has. Locked, so that the type stays as it is.
    Oid table_of_row(const char *name);

    const char *optional_string();
    // Also for a timestamptz.
    std::optional<int64> optional_bigint();
    std::optional<int64> optional_count(const char *name);
    std::optional<Oid> optional_relation(const char *name);
    std::optional<Datum> optional();

    Datum null();
    Datum row(const Vec<std::optional<Datum>> &values);
    // For a set-returning function: call start_set, and then emit for each row.
    void start_set();
    // Takes back the rows so far.
    void clear_set() const;
    void emit(Datum *values, bool *nulls) const;

    // As declared: a call through the fast path has no expression to ask.
    Oid next_type() const;
    FunctionCallInfo info() const { return info_; }

private:
    Datum required(const char *name);

    FunctionCallInfo info_;
    int next_ = 0;
};

// Checks that the library matches the installed extension, and runs the function.
Datum enter(FunctionCallInfo info, Datum (*function)(Call &));

} // namespace cdc::api
