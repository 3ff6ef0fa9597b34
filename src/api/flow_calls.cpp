// The SQL functions that create, change, apply and drop flows.

#include "api/call.h"
#include "flow/alter.h"
#include "flow/create.h"
#include "flow/create_stream.h"
#include "flow/definition.h"
#include "flow/drop.h"
#include "flow/import.h"
#include "flow/locks.h"
#include "flow/reset.h"
#include "flow/retry.h"
#include "operate/repair.h"
#include "operate/run.h"
#include "pg/error.h"
#include "pg/give_way.h"

using namespace cdc;

namespace {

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
    request.limit.extracted_at = call.optional_time("snapshot_at");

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
    Oid target = InvalidOid;
    pg::giving_way([&] { target = flow::create_flow(call); });
    return ObjectIdGetDatum(target);
}

CDC_FUNCTION(create_stream)
{
    Oid target = InvalidOid;
    pg::giving_way([&] { target = flow::create_stream(call); });
    return ObjectIdGetDatum(target);
}

CDC_FUNCTION(alter_flow)
{
    const Oid target = call.relation("target");
    pg::giving_way([&] { flow::alter_flow(target, call); });
    return 0;
}

CDC_FUNCTION(import_history)
{
    const Oid target = call.relation("target");
    flow::BatchResult result;
    pg::giving_way([&] { result = flow::import_history(target, call); });
    return batch_row(call, result);
}

CDC_FUNCTION(retry_rejects)
{
    const Oid target = call.relation("target");
    flow::BatchResult result;
    pg::giving_way([&] { result = flow::retry_rejects(target); });
    return batch_row(call, result);
}

CDC_FUNCTION(reset_flow)
{
    const Oid target = call.relation("target");
    int64 removed = 0;
    pg::giving_way([&] { removed = flow::reset_flow(target, call.optional_string("from_point")); });
    return Int64GetDatum(removed);
}

CDC_FUNCTION(flow_definition)
{
    return CStringGetTextDatum(flow::flow_definition(call.relation("target")));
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
