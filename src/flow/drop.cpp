#include "flow/drop.h"

#include "capture/track.h"
#include "capture/transaction.h"
#include "capture/trigger_setup.h"
#include "capture/versions.h"
#include "catalog/locks.h"
#include "catalog/store.h"
#include "flow/job.h"
#include "flow/locks.h"
#include "model/flow.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"
#include "target/as_of.h"

namespace cdc::flow {
namespace {

bool is_unused(const Capture &capture)
{
    return (capture.implicit || !OidIsValid(capture.source)) && !catalog::find<FlowOptions>("by_capture", capture.id);
}

// A change table that cannot be read may have some.
bool has_changes_in(const Capture &capture, capture::VersionRange range)
{
    if (!pg::exists(capture.change_table))
        return false;
    if (capture::has_unwritten_changes(capture.id))
        capture::stamp_early();
    if (capture::has_unwritten_changes(capture.id))
        return true;
    bool found = true;
    pg::attempt([&] { found = capture::has_change_in(capture.change_table, range); });
    return found;
}

// `checkpoint` is that of a flow that is being dropped while its target stays. Returns whether it lacks changes.
bool note_unapplied(const Capture &capture, std::optional<Version> checkpoint)
{
    if (!checkpoint || !has_changes_in(capture, {*checkpoint}))
        return false;
    Unapplied unapplied;
    unapplied.capture_id = capture.id;
    unapplied.after = *checkpoint;
    unapplied.through = capture::draw_marker();
    catalog::save(unapplied);
    return true;
}

void warn_of_retention(const Capture &capture)
{
    warn(psprintf("changes that were never applied stay in %s only until they are purged",
                  pg::qualified_name(capture.change_table)),
         psprintf("Its retention is %s. If you need them, copy them before the next run.",
                  pg::to_text(PointerGetDatum(&capture.retention), INTERVALOID)));
}

bool holds_unapplied(const Capture &capture)
{
    return catalog::select<Unapplied>("pkey", capture.id).find([&](const Unapplied &unapplied) {
        return has_changes_in(capture, {unapplied.after, unapplied.through});
    }) != nullptr;
}

// Under another name, so that the source can be tracked again.
void set_aside(const Capture &capture)
{
    capture::end_capture(capture, false);
    pg::rename_table(capture.change_table, pg::unused_name_beside(capture.change_table, "unapplied").name);
    warn(psprintf("changes that were never applied are kept in table %s", pg::qualified_name(capture.change_table)),
         "The target of a dropped flow lacks them. Drop that table when you no longer need it.");
}

void release_capture(int32 id, std::optional<Version> checkpoint, bool after_drop_table)
{
    std::optional<Capture> capture = catalog::find<Capture>("pkey", id);
    if (!capture)
        return;
    if (!capture->implicit && OidIsValid(capture->source)) {
        if (checkpoint && has_changes_in(*capture, {*checkpoint}))
            warn_of_retention(*capture);
        return;
    }
    // Two last flows may be going at once, and each would count on the other.
    catalog::take_lock(catalog::Lock::Release, id, ExclusiveLock);
    if (!is_unused(*capture)) {
        if (note_unapplied(*capture, checkpoint))
            warn_of_retention(*capture);
        return;
    }

    if (pg::exists(capture->source))
        catalog::lock_together({{catalog::lock_tag(catalog::Lock::Readers, id), ExclusiveLock},
                                {pg::lock_tag_of(capture->source), AccessExclusiveLock}});
    catalog::take_lock(catalog::Lock::Readers, id, ExclusiveLock);
    capture = catalog::find<Capture>("pkey", id);
    if (!capture)
        return;
    note_unapplied(*capture, checkpoint);
    if (!is_unused(*capture))
        return;

    // pg_restore --clean drops the triggers first, and expects to find the change table afterwards.
    const bool being_dismantled = after_drop_table && !capture::has_row_trigger(*capture) && !capture->complete_from;
    const bool drop_changes = capture->implicit && !being_dismantled;
    if (!being_dismantled && holds_unapplied(*capture)) {
        set_aside(*capture);
    } else if (!pg::drop_unless_needed([&] { capture::end_capture(*capture, drop_changes); })) {
        ereport(NOTICE, errmsg("keeping change table %s, because other objects depend on it",
                               pg::qualified_name(capture->change_table)));
        capture::end_capture(*capture, false);
    }
}

// A migration of a polled source changes the flow's records.
void wait_for_migrations(const FlowOptions &flow)
{
    if (OidIsValid(flow.source))
        LockRelationOid(flow.source, AccessShareLock);
}

void remove_records(const FlowOptions &flow)
{
    catalog::take_lock(catalog::Lock::Audit, flow.id, ExclusiveLock);
    remove_job(flow);
    catalog::remove_where(BatchAudit::table, "by_flow", flow.id);
    for (const char *table :
         {"reject", SchemaChange::table, SourceName::table, Progress::table, FlowColumn::table, FlowOptions::table})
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
    for (const int32 id : capture_ids(flow))
        release_capture(id, std::nullopt, true);
}

void drop_flow(Oid target, bool drop_target)
{
    // Not lock_flow: holding the change table while waiting for the source could deadlock with a migration.
    wait_for_migrations(require_flow(target, "drop its flow"));
    lock_records(target, RowExclusiveLock);
    // Not load_flow: dropping is the way out for a flow whose records are damaged.
    const FlowOptions flow = require_flow(target, "drop its flow");
    const Version checkpoint = catalog::find<Progress>("pkey", flow.id).value_or(Progress{}).checkpoint.applied();

    remove_records(flow);
    pg::drop_table(flow.ledger);
    pg::drop_table(flow.seen);
    if (drop_target) {
        pg::as_owner(pg::owner_of(target), nullptr, [&] { target::drop_as_of(flow); });
        pg::drop_table(flow.staging);
        pg::drop_table(target);
    }
    for (const int32 id : capture_ids(flow))
        release_capture(id, drop_target ? std::nullopt : std::optional(checkpoint), false);
}

} // namespace cdc::flow
