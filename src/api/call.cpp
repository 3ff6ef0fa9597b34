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

void Call::emit(std::initializer_list<NullableDatum> cells) const
{
    Vec<Datum> values;
    Vec<bool> nulls;
    for (const NullableDatum cell : cells) {
        values.push(cell.value);
        nulls.push(cell.isnull);
    }
    emit(values.begin(), nulls.begin());
}

} // namespace cdc::api
