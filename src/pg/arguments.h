// An SQL call's arguments, by the names and types in the function's declaration.
#pragma once

#include "pg/relation.h"
#include "pg/types.h"

namespace cdc::pg {

// A copy without the white space at either end.
const char *trimmed(const char *text);
// As reading_argument, with a hint that names the type.
void reading_value(const char *argument, Type type, Action body);

class Arguments {
public:
    explicit Arguments(FunctionCallInfo info);

    // As declared: a call through the fast path has no expression to ask.
    Oid type_of(const char *name) const { return types_[position_of(name)]; }
    std::optional<Datum> optional(const char *name, Oid type) const;
    bool is_null(const char *name) const { return info_->args[position_of(name)].isnull; }

    // These refuse NULL.
    const char *string(const char *name) const { return TextDatumGetCString(required(name, TEXTOID)); }
    bool boolean(const char *name) const { return DatumGetBool(required(name, BOOLOID)); }
    int32 integer(const char *name) const { return DatumGetInt32(required(name, INT4OID)); }
    int64 bigint(const char *name) const { return DatumGetInt64(required(name, INT8OID)); }
    TimestampTz time(const char *name) const { return DatumGetTimestampTz(required(name, TIMESTAMPTZOID)); }
    Datum json(const char *name) const { return required(name, JSONBOID); }
    // For one of any type: as that type, by an assignment cast, or read if it is a text.
    Datum converted(const char *name, Type type) const;
    Interval duration(const char *name) const;
    Oid relation(const char *name) const;
    // The table whose row type an argument such as NULL::customers has. Locked, so that the type stays as it is.
    Oid table_of_row(const char *name) const;

    const char *optional_string(const char *name) const { return is_null(name) ? nullptr : string(name); }
    std::optional<int64> optional_bigint(const char *name) const;
    std::optional<int64> optional_count(const char *name) const;
    std::optional<TimestampTz> optional_time(const char *name) const;
    std::optional<Oid> optional_relation(const char *name) const;

protected:
    FunctionCallInfo info_;

private:
    int position_of(const char *name) const;
    Datum required(const char *name, Oid type) const;

    Oid *types_ = nullptr;
    char **names_ = nullptr;
};

} // namespace cdc::pg
