#include "flow/release.h"

#include "capture/track.h"
#include "capture/transaction.h"
#include "capture/trigger_setup.h"
#include "capture/versions.h"
#include "catalog/locks.h"
#include "catalog/store.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc::flow {
namespace {

bool is_unused(const Capture &capture)
{
    return (capture.implicit || !OidIsValid(capture.source)) && catalog::flows_reading(capture.id).empty();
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

// `checkpoint` is that of the flow that leaves. Returns whether its target lacks changes.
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
         "The target of a dropped flow, or of a changed view, lacks them. Drop that table when you no longer need it.");
}

} // namespace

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

} // namespace cdc::flow
