// The SQL functions that create, change, apply and drop flows.

#include "api/call.h"
#include "flow/adjust.h"
#include "flow/create.h"
#include "flow/drop.h"
#include "flow/locks.h"
#include "operate/repair.h"
#include "operate/run.h"
#include "pg/error.h"
#include "pg/give_way.h"

using namespace cdc;

namespace {

const char *fraction_text(api::Call &call)
{
    const std::optional<Datum> value = call.optional();
    return value ? psprintf("%.17g", DatumGetFloat8(*value)) : nullptr;
}

Datum batch_row(api::Call &call, const flow::BatchResult &batch)
{
    const Counts &counts = batch.counts;
    return call.row({batch.batch_id ? std::optional(Int64GetDatum(*batch.batch_id)) : std::nullopt,
                     Int64GetDatum(counts.events), Int64GetDatum(counts.inserted), Int64GetDatum(counts.updated),
                     Int64GetDatum(counts.deleted), Int64GetDatum(counts.rejected), BoolGetDatum(batch.more)});
}

void require_scd_type(const Flow &flow, int32 type)
{
    if (flow.options.scd_type == type)
        return;
    const char *actual = flow.is_stream() ? "a stream" : psprintf("of type %d", flow.options.scd_type.value_or(0));
    fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("flow %s is %s, not of type %d", flow.name(), actual, type),
         "cdc_scd.apply() serves any flow.");
}

Datum apply_of_type(api::Call &call, std::optional<int32> type)
{
    const Oid target = call.relation("target");
    flow::BatchRequest request;
    request.limit.batch_size = call.optional_count("batch_size");
    request.limit.snapshot_at = call.optional_bigint();

    flow::BatchResult result;
    pg::giving_way([&] {
        Flow flow = flow::lock_flow(target, "apply its flow");
        if (type)
            require_scd_type(flow, *type);
        result = flow::apply_batch(flow, request);
    });
    return batch_row(call, result);
}

} // namespace

CDC_FUNCTION(create_flow)
{
    flow::FlowArguments given;
    given.target = call.string("target");
    given.source = call.relation("source");
    given.keys = call.optional_string();
    given.scd_type = call.integer("scd_type");
    given.source_kind = call.string("source_kind");
    given.sequence_by = call.optional_string();
    given.columns = call.optional_string();
    given.except_columns = call.optional_string();
    given.track_history = call.optional_string();
    given.track_history_except = call.optional_string();
    given.apply_as_deletes = call.optional_string();
    given.apply_as_truncates = call.optional_string();
    given.deletes = call.string("deletes");
    given.ignore_null_updates = call.boolean("ignore_null_updates");
    given.max_lateness = call.optional_string();
    given.order_by = call.optional_string();
    given.lookback = call.optional_string();
    given.staging = call.boolean("staging");
    given.snapshot_at = call.optional_bigint();
    given.max_delete_fraction = fraction_text(call);
    given.surrogate_key = call.optional_string();
    if (const std::optional<Datum> renames = call.optional())
        given.meta_columns = DatumGetJsonbP(*renames);
    given.flag_values = call.optional_string();
    given.open_end = call.optional_string();
    given.initial_valid_from = call.optional_string();
    given.on_bad_row = call.string("on_bad_row");
    given.load_now = call.boolean("load_now");

    Oid target = InvalidOid;
    pg::giving_way([&] { target = flow::create_flow(given); });
    return ObjectIdGetDatum(target);
}

CDC_FUNCTION(create_stream)
{
    flow::StreamArguments given;
    given.target = call.string("target");
    given.source = call.relation("source");
    given.mode = call.string("mode");
    given.from_version = call.optional_bigint();
    given.from_timestamp = call.optional_bigint();
    given.initial_rows = call.boolean("initial_rows");

    Oid target = InvalidOid;
    pg::giving_way([&] { target = flow::create_stream(given); });
    return ObjectIdGetDatum(target);
}

CDC_FUNCTION(alter_flow)
{
    const Oid target = call.relation("target");
    flow::Adjustments given;
    // One form of the function takes a number here, and the other a text, so that '' can reset it.
    given.max_delete_fraction = call.next_type() == FLOAT8OID ? fraction_text(call) : call.optional_string();
    given.track_history = call.optional_string();
    given.track_history_except = call.optional_string();
    given.apply_as_deletes = call.optional_string();
    given.apply_as_truncates = call.optional_string();
    given.max_lateness = call.optional_string();
    given.lookback = call.optional_string();
    given.on_bad_row = call.optional_string();
    pg::giving_way([&] { flow::alter_flow(target, given); });
    return 0;
}

CDC_FUNCTION(drop_flow)
{
    const Oid target = call.relation("target");
    const bool drop_target = call.boolean("drop_target");
    pg::giving_way([&] { flow::drop_flow(target, drop_target); });
    return 0;
}

CDC_FUNCTION(apply)
{
    return apply_of_type(call, std::nullopt);
}

CDC_FUNCTION(scd1_apply)
{
    return apply_of_type(call, 1);
}

CDC_FUNCTION(scd2_apply)
{
    return apply_of_type(call, 2);
}

CDC_FUNCTION(scd3_apply)
{
    return apply_of_type(call, 3);
}

CDC_FUNCTION(repair)
{
    const Oid target = call.relation("target");
    flow::BatchResult result;
    pg::giving_way([&] { result = operate::repair(target); });
    return batch_row(call, result);
}

CDC_FUNCTION(run)
{
    const std::optional<Oid> target = call.optional_relation("target");
    const std::optional<int64> batch_size = call.optional_count("batch_size");
    Node *context = call.info()->context;
    if (context == nullptr || !IsA(context, CallContext) || castNode(CallContext, context)->atomic)
        fail(ERRCODE_INVALID_TRANSACTION_TERMINATION,
             "cdc_scd.run() commits, so it cannot run inside a transaction block or a function",
             "Send the CALL as a statement of its own, or use cdc_scd.apply().");

    SPI_connect_ext(SPI_OPT_NONATOMIC);
    operate::run(target, batch_size);
    SPI_finish();
    return 0;
}
