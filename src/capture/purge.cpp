#include "capture/purge.h"

#include "capture/change_table.h"
#include "capture/versions.h"
#include "catalog/locks.h"
#include "catalog/store.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/table_writer.h"

namespace cdc::capture {
namespace {

Version applied_by_all(const Capture &capture)
{
    Version applied = PG_INT64_MAX;
    for (const FlowOptions &flow : catalog::flows_reading(capture.id)) {
        const std::optional<Progress> progress = catalog::find<Progress>("pkey", flow.id);
        if (pg::exists(flow.target))
            applied = std::min(applied, progress ? progress->checkpoint.applied() : 0);
    }
    return applied;
}

bool has_work(const Capture &capture, const CapturePurge &state, TimestampTz now)
{
    std::optional<Pending> first;
    pg::with_latest_snapshot(
        [&](Snapshot snapshot) { first = first_change_after(capture.change_table, state.purged_through, snapshot); });
    return first && has_expired(capture, first->time, now) && first->version <= applied_by_all(capture);
}

} // namespace

bool has_expired(const Capture &capture, TimestampTz committed, TimestampTz now)
{
    return pg::compare_age(committed, now, capture.retention) >= 0;
}

Purged purge(const Capture &capture, int64 limit)
{
    require_writable();
    const TimestampTz now = GetCurrentTimestamp();
    LockRelationOid(capture.change_table, RowExclusiveLock);
    std::optional<CapturePurge> state = catalog::find<CapturePurge>("pkey", capture.id);
    if (!state || !pg::exists(capture.change_table) || !has_work(capture, *state, now) ||
        !catalog::try_lock(catalog::Lock::Readers, capture.id, ExclusiveLock))
        return {};
    state = catalog::find<CapturePurge>("pkey", capture.id);
    if (!state)
        return {};

    // A new flow starts at the horizon, so nothing past it may go. Starting from the last purge skips its dead entries.
    const Version through = std::min(applied_by_all(capture), wait_for_horizon({capture.id}, Own::Open).version);
    Purged purged;
    Relation table = table_open(capture.change_table, NoLock);
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        pg::TableWriter::with(table, [&](pg::TableWriter &writer) {
            scan_changes(capture.change_table, {state->purged_through, through}, snapshot, [&](Change change) {
                if (change.version() != state->purged_through) {
                    if (!has_expired(capture, change.time(), now))
                        return false;
                    if (purged.rows >= limit) {
                        purged.more = true;
                        return false;
                    }
                    state->purged_through = change.version();
                    state->purged_until = change.time();
                }
                writer.remove(change.row->tts_tid);
                purged.rows++;
                return true;
            });
        });
    });
    table_close(table, NoLock);

    if (purged.rows > 0)
        catalog::save(*state);
    return purged;
}

} // namespace cdc::capture
