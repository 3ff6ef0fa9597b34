#include "api/call.h"

#include "pg/error.h"

namespace cdc::api {
namespace {

const char *installed_version()
{
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum("cdc_scd"));
    Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &key);
    const char *version = "none";
    if (HeapTuple tuple = systable_getnext(scan)) {
        bool null = false;
        version =
            TextDatumGetCString(heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(extensions), &null));
    }
    systable_endscan(scan);
    table_close(extensions, AccessShareLock);
    return version;
}

} // namespace

Datum enter(FunctionCallInfo info, Datum (*function)(Call &))
{
    // Once for each place in a query that calls us.
    if (info->flinfo->fn_extra == nullptr && !creating_extension) {
        if (const char *version = installed_version(); !same_text(version, CDC_SCD_VERSION))
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("the cdc_scd library is version %s, but this database has extension version %s",
                          CDC_SCD_VERSION, version),
                 "Run ALTER EXTENSION cdc_scd UPDATE in a new session, or install the matching library.");
        info->flinfo->fn_extra = info->flinfo;
    }
    Call call(info);
    return function(call);
}

std::optional<Datum> Call::optional()
{
    const NullableDatum &argument = info_->args[next_++];
    return argument.isnull ? std::nullopt : std::optional(argument.value);
}

Datum Call::required(const char *name)
{
    if (const std::optional<Datum> value = optional())
        return *value;
    fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, psprintf("%s must not be NULL", name),
         "Give it a value, or leave it out if it has a default.");
}

Interval Call::duration(const char *name)
{
    const Datum value = required(name);
    const Interval zero{};
    if (DatumGetBool(DirectFunctionCall2(interval_lt, value, PointerGetDatum(&zero))))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s must not be negative", name),
             "Give an interval such as '7 days'.");
    return *DatumGetIntervalP(value);
}

Oid Call::relation(const char *name)
{
    const Oid oid = DatumGetObjectId(required(name));
    if (!pg::exists(oid))
        fail(ERRCODE_UNDEFINED_TABLE, psprintf("%s %u is no relation", name, oid), "Give a table's name.");
    return oid;
}

Oid Call::table_of_row(const char *name)
{
    const Oid type = get_fn_expr_argtype(info_->flinfo, next_++);
    const Oid table = get_typ_typrelid(type);
    if (!OidIsValid(table))
        fail(ERRCODE_WRONG_OBJECT_TYPE,
             psprintf("%s has type %s, which is not that of a table's rows", name, format_type_be(type)),
             "Write NULL::<table>.");
    pg::require_select(table);
    pg::lock_existing(table, AccessShareLock);
    return table;
}

const char *Call::optional_string()
{
    const std::optional<Datum> value = optional();
    return value ? TextDatumGetCString(*value) : nullptr;
}

std::optional<int64> Call::optional_bigint()
{
    const std::optional<Datum> value = optional();
    return value ? std::optional(DatumGetInt64(*value)) : std::nullopt;
}

std::optional<int64> Call::optional_count(const char *name)
{
    const std::optional<int64> count = optional_bigint();
    if (count && *count < 1)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s must be at least 1", name), "NULL means no limit.");
    return count;
}

std::optional<Oid> Call::optional_relation(const char *name)
{
    if (!info_->args[next_].isnull)
        return relation(name);
    next_++;
    return std::nullopt;
}

Oid Call::next_type() const
{
    Oid *types = nullptr;
    int count = 0;
    get_func_signature(info_->flinfo->fn_oid, &types, &count);
    return types[next_];
}

Datum Call::null()
{
    info_->isnull = true;
    return 0;
}

Datum Call::row(const Vec<std::optional<Datum>> &values)
{
    TupleDesc shape = nullptr;
    get_call_result_type(info_, nullptr, &shape);
    Vec<Datum> datums;
    Vec<bool> nulls;
    for (const std::optional<Datum> &value : values) {
        datums.push(value.value_or(0));
        nulls.push(!value);
    }
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(shape), datums.begin(), nulls.begin()));
}

void Call::start_set()
{
    auto *result = reinterpret_cast<ReturnSetInfo *>(info_->resultinfo);
    if (result == nullptr || !IsA(result, ReturnSetInfo) || (result->allowedModes & SFRM_Materialize) == 0)
        fail(ERRCODE_FEATURE_NOT_SUPPORTED, "a set-returning function was called where a set is not allowed",
             "Call it in a FROM clause.");

    in_context(result->econtext->ecxt_per_query_memory, [&] {
        TupleDesc shape = nullptr;
        get_call_result_type(info_, nullptr, &shape);
        result->setDesc = CreateTupleDescCopy(shape);
        result->setResult =
            tuplestore_begin_heap((result->allowedModes & SFRM_Materialize_Random) != 0, false, work_mem);
    });
    result->returnMode = SFRM_Materialize;
}

void Call::clear_set() const
{
    tuplestore_clear(reinterpret_cast<ReturnSetInfo *>(info_->resultinfo)->setResult);
}

void Call::emit(Datum *values, bool *nulls) const
{
    const auto *result = reinterpret_cast<ReturnSetInfo *>(info_->resultinfo);
    // The rows outlive our snapshot, and with it whatever a TOAST pointer points to.
    HeapTuple tuple = heap_form_tuple(result->setDesc, values, nulls);
    tuplestore_puttuple(result->setResult,
                        HeapTupleHasExternal(tuple) ? toast_flatten_tuple(tuple, result->setDesc) : tuple);
}

} // namespace cdc::api
