// The SQL functions for scheduling and watching flows.

#include "api/call.h"
#include "catalog/store.h"
#include "flow/graph.h"
#include "operate/audit.h"
#include "operate/health.h"
#include "operate/pause.h"
#include "operate/schedule.h"
#include "operate/verify.h"
#include "pg/error.h"
#include "pg/give_way.h"

using namespace cdc;
using api::text_or_null;

namespace {

// For the views, which must neither fail on a flow that is being dropped nor tell of another role's.
std::optional<FlowOptions> own_flow(api::Call &call)
{
    const Oid target = DatumGetObjectId(call.optional("target", REGCLASSOID).value_or(0));
    return pg::is_own(target) ? find_flow(target) : std::nullopt;
}

} // namespace

CDC_FUNCTION(schedule)
{
    const Oid target = call.relation("target");
    return Int64GetDatum(operate::schedule(target, call.string("schedule")));
}

CDC_FUNCTION(unschedule)
{
    return BoolGetDatum(operate::unschedule(call.relation("target")));
}

CDC_FUNCTION(pause)
{
    operate::set_paused(call.relation("target"), true);
    return 0;
}

CDC_FUNCTION(resume)
{
    operate::set_paused(call.relation("target"), false);
    return 0;
}

CDC_FUNCTION(flow_target)
{
    const int32 id = call.integer("flow_id");
    const std::optional<FlowOptions> found = catalog::find<FlowOptions>("pkey", id);
    if (!found)
        fail(ERRCODE_UNDEFINED_OBJECT, psprintf("there is no flow with id %d", id),
             "It was dropped. Remove the job that runs it.");
    return ObjectIdGetDatum(found->target);
}

CDC_FUNCTION(verify)
{
    const Oid target = call.relation("target");
    call.start_set();
    pg::giving_way([&] {
        call.clear_set();
        operate::verify(target, [&](const operate::Problem &found) {
            call.emit({text_or_null(found.problem), {found.key.value_or(0), !found.key}, text_or_null(found.detail)});
        });
    });
    return 0;
}

CDC_FUNCTION(health)
{
    const std::optional<Oid> relation = call.optional_relation("relation");
    const Interval max_lag = call.duration("max_lag");
    call.start_set();
    with_scratch_memory([&] {
        operate::health(relation, max_lag, [&](Oid troubled, const flow::Trouble &trouble) {
            call.emit({{ObjectIdGetDatum(troubled), false},
                       text_or_null(trouble.problem),
                       text_or_null(trouble.detail),
                       text_or_null(trouble.hint)});
        });
    });
    return 0;
}

CDC_FUNCTION(purge_audit)
{
    const std::optional<Oid> target = call.optional_relation("target");
    const Interval age = call.duration("older_than");
    const TimestampTz before = DatumGetTimestampTz(DirectFunctionCall2(
        timestamptz_mi_interval, TimestampTzGetDatum(GetCurrentTimestamp()), PointerGetDatum(&age)));

    int64 removed = 0;
    for (const FlowOptions &options :
         target ? Vec<FlowOptions>{require_flow(*target, "purge its audit")} : flow::own_flows_upstream_first())
        removed += operate::purge_audit(options, before, false);
    return Int64GetDatum(removed);
}

CDC_FUNCTION(lag_of)
{
    const std::optional<FlowOptions> options = own_flow(call);
    const std::optional<TimestampTz> pending = options ? operate::oldest_pending_time(*options) : std::nullopt;
    if (!pending)
        return call.null();
    return DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(std::max(*pending, GetCurrentTimestamp())),
                               TimestampTzGetDatum(*pending));
}

CDC_FUNCTION(size_of)
{
    const Oid table = DatumGetObjectId(call.optional("change_table", REGCLASSOID).value_or(0));
    if (!pg::is_own(table) || !ConditionalLockRelationOid(table, AccessShareLock))
        return call.null();
    const bool exists = pg::exists(table);
    const Datum size = exists ? DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(table)) : call.null();
    UnlockRelationOid(table, AccessShareLock);
    return size;
}

CDC_FUNCTION(schedule_of)
{
    const std::optional<FlowOptions> options = own_flow(call);
    const char *schedule = options ? operate::schedule_of(*options) : nullptr;
    return schedule != nullptr ? CStringGetTextDatum(schedule) : call.null();
}
