#include "source/captured.h"

#include "capture/context.h"
#include "capture/rewind.h"
#include "capture/track.h"
#include "capture/transaction.h"
#include "catalog/locks.h"
#include "catalog/store.h"
#include "pg/error.h"
#include "source/captured_offer.h"

namespace cdc::source {

using capture::Change;

Capture join_capture(Oid source, const SourceKind &kind, const FlowOptions &flow)
{
    if (!capture::find_capture(source)) {
        pg::require_owner(source, "track it, which this flow needs");
        pg::lock_existing(source, ShareRowExclusiveLock);
    }
    pg::require_select(source);
    pg::lock_existing(source, AccessShareLock);
    if (!capture::find_capture(source)) {
        capture::TrackOptions defaults;
        defaults.capture_deletes = kind.is(SourceKind::InOrder);
        defaults.context = flow.context;
        defaults.implicit = true;
        capture::track(source, defaults);
    }

    Capture capture = capture::require_capture(source);
    if (needs_deletes(kind, flow) && !capture.capture_deletes) {
        if (!capture.implicit)
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("%s is tracked with capture_deletes => false", pg::qualified_name(source)),
                 "Call cdc_scd.track() again with capture_deletes => true. Only a dimension with deletes => 'ignore' "
                 "can do without, and not if it reads a view.");
        capture::begin_capturing_deletes(capture);
    }
    if (flow.context && !capture.context)
        capture::begin_capturing_context(capture);
    capture::restore(capture);
    catalog::take_lock(catalog::Lock::Readers, capture.id, ShareLock);
    return capture::require_capture(source);
}

bool needs_deletes(const SourceKind &kind, const FlowOptions &flow)
{
    return kind.is(SourceKind::InOrder) && (flow.deletes != Deletes::Ignore || kind.is(SourceKind::View));
}

void CapturedSource::attach(Flow &flow, Oid relation)
{
    const Capture &joined = flow.captures.push(join_capture(relation, kind_, flow.options));
    flow.options.capture_id = joined.id;
    flow.progress.repaired_version = joined.gap_version.value_or(0);
    flow.progress.checkpoint.key_checked_version = joined.key_dropped_version;
    start_at_horizon(flow);
}

void CapturedSource::start_at_horizon(Flow &flow) const
{
    if (has_unwritten_changes())
        capture::stamp_early();
    flow.progress.checkpoint.advance_to(capture::wait_for_horizon(flow_.captures).version);
}

bool CapturedSource::has_unwritten_changes() const
{
    return flow_.captures.find([](const Capture &read) { return capture::has_unwritten_changes(read.id); }) != nullptr;
}

bool CapturedSource::has_changes_after(Version version) const
{
    return flow_.captures.find(
               [&](const Capture &read) { return capture::has_change_in(read.change_table, {version}); }) != nullptr;
}

void CapturedSource::require_readable() const
{
    for (const Capture &read : flow_.captures)
        capture::require_readable(read);
}

void CapturedSource::scan_changes(capture::VersionRange range, Snapshot snapshot, Callback<bool(Change)> visit) const
{
    Vec<Oid> tables;
    for (const Capture &read : flow_.captures)
        tables.push(read.change_table);
    capture::scan_merged_changes(tables, range, snapshot, visit);
}

Offer CapturedSource::first_offer() const
{
    require_readable();
    return columns();
}

Offer CapturedSource::columns() const
{
    if (flow_.captures.empty() || !pg::exists(capture().change_table))
        fail_as_dropped("change table");
    return captured_offer(kind_, capture(), flow_);
}

// The source is among them only for a first load: TRUNCATE must not wait for a batch that reads only changes.
Vec<Oid> CapturedSource::inputs() const
{
    Vec<Oid> tables;
    for (const Capture &read : flow_.captures) {
        tables.push(read.change_table);
        if (!flow_.progress.loaded)
            tables.push(read.source);
    }
    return tables;
}

bool CapturedSource::has_work() const
{
    if (has_unwritten_changes())
        capture::stamp_early();
    if (has_unwritten_changes())
        warn(
            psprintf("flow %s is held back from this transaction's changes: a statement or deferred check on its "
                     "source is not finished",
                     flow_.name()),
            "They will be applied after the commit. After a deferred check, SET CONSTRAINTS ALL IMMEDIATE frees them.");
    return !flow_.progress.loaded || flow_.is_unsettled() || has_changes_after(flow_.checkpoint().applied());
}

void CapturedSource::lock_leaves()
{
    require_readable();
    leaves_.clear();
    for (const Capture &read : flow_.captures)
        leaves_.push(capture::lock_leaves(read));
}

void CapturedSource::await_horizon(const Offer &)
{
    horizon_ = capture::wait_for_horizon(flow_.captures);
    if (!flow_.progress.loaded)
        lock_leaves();
}

void CapturedSource::begin_batch(const Offer &offer, const Limit &limit)
{
    Assert(!horizon_);
    batch_size_ = limit.batch_size;
    if (!has_work())
        return;

    require_readable();
    await_horizon(offer);
    const Version reached = std::max(horizon_->version, flow_.checkpoint().applied());
    if (horizon_->held_back && has_changes_after(reached))
        warn(psprintf("flow %s is held back at version " INT64_FORMAT " by an open or prepared transaction",
                      flow_.name(), reached),
             "Later changes wait until it ends. See pg_prepared_xacts and pg_stat_activity.");
}

Version CapturedSource::end_of_pass(const Offer &offer) const
{
    const Version applied = flow_.checkpoint().applied();
    Version through = offer.before_next_loss(applied, horizon_->version);
    for (const FlowColumn &column : flow_.columns) {
        if (column.takes_over_at > applied)
            through = std::min(through, *column.takes_over_at);
    }
    return through;
}

std::optional<Pass> CapturedSource::next_pass(const Offer &offer)
{
    if (!horizon_ || is_full_ || through_ == horizon_->version)
        return std::nullopt;
    // A first load reads the source itself, which has only the columns of today.
    if (!flow_.progress.loaded) {
        through_ = horizon_->version;
        return Pass{};
    }
    through_ = end_of_pass(offer);
    return Pass{*through_};
}

void CapturedSource::scan_rows_at(Version version, Snapshot snapshot,
                                  Callback<void(TupleTableSlot *, int64)> visit) const
{
    capture::scan_source_at(capture(), leaves_[0], version, snapshot, visit);
}

void CapturedSource::scan_pass(Reading &reading, Checkpoint &reached, Callback<void(Change)> visit)
{
    Assert(through_ && !is_full_);
    Version last = reached.applied();
    const int64 earlier = events_;
    scan_changes({last, *through_}, reading.snapshot, [&](Change change) {
        is_full_ = batch_size_ && events_ >= *batch_size_ && change.version() != last;
        if (is_full_)
            return false;
        last = change.version();
        events_ += is_event(change) ? 1 : 0;
        visit(change);
        return true;
    });
    reached.advance_to(is_full_ ? last : *through_);
    reading.consumed = events_ - earlier;
    reading.more = is_full_;
}

int64 CapturedSource::count_pending(Reading &reading)
{
    int64 events = 0;
    scan_changes({flow_.checkpoint().applied()}, reading.snapshot, [&](Change change) {
        events += is_event(change) ? 1 : 0;
        return true;
    });
    return events;
}

Input captured_input(const Layout &layout)
{
    Vec<ColumnId> ids;
    Vec<pg::Field> fields;
    for (const Offered &offered : layout.offer.columns) {
        if (offered.position < 0 || (offered.state != ColumnState::Live && !layout.flow.column(offered.id)->held()))
            continue;
        const char *name =
            offered.state == ColumnState::Retired ? layout.flow.column(offered.id)->target_name : offered.name;
        ids.push(offered.id);
        fields.push({name, offered.type, offered.position});
    }
    Input input{ids, fields};
    input.version_position = capture::version_column;
    if (layout.flow.options.context)
        input.context_position = capture::context_position(layout.flow.captures[0]);
    return input;
}

} // namespace cdc::source
