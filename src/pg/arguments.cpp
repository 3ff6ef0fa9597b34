#include "pg/arguments.h"

#include "pg/cast.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc::pg {

const char *trimmed(const char *text)
{
    const char *end = text + strlen(text);
    while (text < end && scanner_isspace(*text))
        text++;
    while (end > text && scanner_isspace(end[-1]))
        end--;
    return pnstrdup(text, end - text);
}

void reading_value(const char *argument, Type type, Action body)
{
    reading_argument(argument, psprintf("Give a value of type %s.", type_name(type)), body);
}

Arguments::Arguments(FunctionCallInfo info) : info_(info)
{
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(info->flinfo->fn_oid));
    if (!HeapTupleIsValid(function))
        elog(ERROR, "cache lookup failed for function %u", info->flinfo->fn_oid);
    char *modes = nullptr;
    get_func_arg_info(function, &types_, &names_, &modes);
    ReleaseSysCache(function);
}

// Every function declares its output columns last.
int Arguments::position_of(const char *name) const
{
    for (int i = 0; names_ != nullptr && i < info_->nargs; i++) {
        if (same_text(names_[i], name))
            return i;
    }
    elog(ERROR, "function %u has no argument \"%s\"", info_->flinfo->fn_oid, name);
}

std::optional<Datum> Arguments::optional(const char *name, Oid type) const
{
    const int position = position_of(name);
    if (types_[position] != type)
        elog(ERROR, "argument \"%s\" is declared with type %u, not %u", name, types_[position], type);
    const NullableDatum &argument = info_->args[position];
    return argument.isnull ? std::nullopt : std::optional(argument.value);
}

Datum Arguments::required(const char *name, Oid type) const
{
    if (const std::optional<Datum> value = optional(name, type))
        return *value;
    fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, psprintf("%s must not be NULL", name),
         "Give it a value, or leave it out if it has a default.");
}

Interval Arguments::duration(const char *name) const
{
    const Datum value = required(name, INTERVALOID);
    const Interval zero{};
    if (DatumGetBool(DirectFunctionCall2(interval_lt, value, PointerGetDatum(&zero))))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s must not be negative", name),
             "Give an interval such as '7 days'.");
    return *DatumGetIntervalP(value);
}

Datum Arguments::converted(const char *name, Type type) const
{
    Datum value = required(name, type_of(name));
    const Oid given =
        type_of(name) == TEXTOID ? TEXTOID : getBaseType(get_fn_expr_argtype(info_->flinfo, position_of(name)));
    type.typmod = -1;
    reading_value(name, type, [&] {
        if (given == TEXTOID)
            value = from_text(TextDatumGetCString(value), type);
        else if (can_assign(given, type.oid))
            value = Cast(plain_type(given), type).convert(value).value;
        else
            fail(ERRCODE_DATATYPE_MISMATCH, psprintf("it has type %s", format_type_be(given)), nullptr);
    });
    return value;
}

Oid Arguments::relation(const char *name) const
{
    const Oid oid = DatumGetObjectId(required(name, REGCLASSOID));
    if (!exists(oid))
        fail(ERRCODE_UNDEFINED_TABLE, psprintf("%s %u is no relation", name, oid), "Give a table's name.");
    return oid;
}

Oid Arguments::table_of_row(const char *name) const
{
    const Oid type = get_fn_expr_argtype(info_->flinfo, position_of(name));
    const Oid table = get_typ_typrelid(type);
    if (!OidIsValid(table))
        fail(ERRCODE_WRONG_OBJECT_TYPE,
             psprintf("%s has type %s, which is not that of a table's rows", name, format_type_be(type)),
             "Write NULL::<table>.");
    require_select(table);
    lock_existing(table, AccessShareLock);
    return table;
}

std::optional<int64> Arguments::optional_count(const char *name) const
{
    const std::optional<int64> count = optional_bigint(name);
    if (count && *count < 1)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s must be at least 1", name), "NULL means no limit.");
    return count;
}

std::optional<int64> Arguments::optional_bigint(const char *name) const
{
    return is_null(name) ? std::nullopt : std::optional(bigint(name));
}

std::optional<TimestampTz> Arguments::optional_time(const char *name) const
{
    return is_null(name) ? std::nullopt : std::optional(time(name));
}

std::optional<Oid> Arguments::optional_relation(const char *name) const
{
    return is_null(name) ? std::nullopt : std::optional(relation(name));
}

} // namespace cdc::pg
