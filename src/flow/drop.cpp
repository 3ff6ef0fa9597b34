#include "flow/drop.h"

#include "capture/track.h"
#include "capture/trigger_setup.h"
#include "catalog/locks.h"
#include "catalog/store.h"
#include "flow/schedule.h"
#include "layout/flow.h"
#include "pg/ddl.h"
#include "pg/give_way.h"
#include "pg/session.h"
#include "target/as_of.h"

namespace cdc::flow {
namespace {

bool is_unused(const Capture &capture)
{
    return (capture.implicit || !OidIsValid(capture.source)) && !catalog::find<FlowOptions>("by_capture", capture.id);
}

void release_capture(int32 id, bool after_drop_table)
{
    std::optional<Capture> capture = catalog::find<Capture>("pkey", id);
    if (!capture || (!capture->implicit && OidIsValid(capture->source)))
        return;
    // Two last flows may be going at once, and each would count on the other.
    catalog::take_lock(catalog::Lock::Release, id, ExclusiveLock);
    if (!is_unused(*capture))
        return;

    if (pg::exists(capture->source))
        catalog::lock_together({{catalog::lock_tag(catalog::Lock::Readers, id), ExclusiveLock},
                                {pg::lock_tag_of(capture->source), AccessExclusiveLock}});
    pg::give_way_on(capture->source);
    catalog::take_lock(catalog::Lock::Readers, id, ExclusiveLock);
    capture = catalog::find<Capture>("pkey", id);
    if (!capture || !is_unused(*capture))
        return;

    // pg_restore --clean drops the triggers first, and expects to find the change table afterwards.
    const bool being_dismantled = after_drop_table && !capture::has_row_trigger(*capture) && !capture->complete_from;
    const bool drop_changes = capture->implicit && !being_dismantled;
    if (const ErrorData *error = pg::attempt([&] { capture::end_capture(*capture, drop_changes); })) {
        if (error->sqlerrcode != ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST)
            ReThrowError(const_cast<ErrorData *>(error));
        ereport(NOTICE, errmsg("keeping change table %s, because other objects depend on it",
                               pg::qualified_name(capture->change_table)));
        capture::end_capture(*capture, false);
    }
}

// A migration of a polled source changes the flow's records.
void wait_for_migrations(const FlowOptions &flow)
{
    pg::lock_input(flow.source);
}

void remove_records(const FlowOptions &flow)
{
    catalog::take_lock(catalog::Lock::Audit, flow.id, ExclusiveLock);
    remove_job(flow);
    catalog::remove_where(BatchAudit::table, "by_flow", flow.id);
    for (const char *table : {"reject", SchemaChange::table, Progress::table, FlowColumn::table, FlowOptions::table})
        catalog::remove_where(table, "pkey", flow.id);
}

} // namespace

void forget_flow(const FlowOptions &flow)
{
    wait_for_migrations(flow);
    remove_records(flow);
    // pg_restore --clean drops every index first, and expects to find the tables afterwards.
    for (const Oid helper : {flow.ledger, flow.seen}) {
        if (pg::has_any_index(helper))
            pg::drop_table(helper);
    }
    release_capture(flow.capture_id.value_or(0), true);
}

void drop_flow(Oid target, bool drop_target)
{
    // Not lock_flow: holding the change table while waiting for the source could deadlock with a migration.
    wait_for_migrations(require_flow(target, "drop its flow"));
    catalog::take_lock(catalog::Lock::Flow, target, ExclusiveLock);
    pg::lock_existing(target, RowExclusiveLock);
    const Flow flow = load_flow(require_flow(target, "drop its flow"));

    remove_records(flow.options);
    pg::drop_table(flow.options.ledger);
    pg::drop_table(flow.options.seen);
    if (drop_target) {
        as_flow(flow, [&] { target::drop_as_of(flow.options); });
        pg::drop_table(flow.options.staging);
        pg::drop_table(target);
    }
    release_capture(flow.options.capture_id.value_or(0), false);
}

} // namespace cdc::flow
