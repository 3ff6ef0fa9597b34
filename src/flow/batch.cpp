#include "flow/batch.h"

#include "capture/rewind.h"
#include "capture/transaction.h"
#include "catalog/counter.h"
#include "catalog/store.h"
#include "flow/trouble.h"
#include "pg/error.h"
#include "pg/session.h"
#include "source/drift.h"
#include "source/feed.h"
#include "source/repeats.h"
#include "source/snapshot.h"
#include "source/stream.h"
#include "source/table.h"
#include "source/unordered.h"
#include "source/watermark.h"
#include "target/follow.h"
#include "target/tables.h"

namespace cdc::flow {
namespace {

// What a batch of a captured source may read.
struct Reach {
    capture::Horizon horizon{};
    // Whether the source has repeated a key since the checkpoint.
    bool keys_repeat = false;
    // Only if it may have, and for a first load.
    Vec<Oid> leaves;
};

void warn_of_troubles(const Flow &flow)
{
    if (const std::optional<Trouble> trouble = source_trouble(flow))
        ereport(WARNING, errmsg("flow %s: %s", flow.name(), trouble->problem), errdetail("%s", trouble->detail),
                errhint("%s", trouble->hint));
    if (flow.capture && !flow.capture->complete_from && OidIsValid(flow.source()))
        warn(psprintf("flow %s may be missing changes: a trigger on its source is missing or not ENABLE ALWAYS",
                      flow.name()),
             repair_hint(flow));
}

bool has_change_after(const Flow &flow, Version version)
{
    return capture::has_change_in(flow.change_table(), {version});
}

bool has_pending_changes(const Flow &flow)
{
    if (capture::has_unwritten_changes(flow.captured().id))
        capture::stamp_early();
    if (capture::has_unwritten_changes(flow.captured().id))
        warn(
            psprintf("flow %s is held back from this transaction's changes: a statement or deferred check on its "
                     "source is not finished",
                     flow.name()),
            "They will be applied after the commit. After a deferred check, SET CONSTRAINTS ALL IMMEDIATE frees them.");
    return !flow.progress.loaded || has_change_after(flow, flow.progress.checkpoint.version.value_or(0));
}

bool has_repeated_keys(Flow &flow, const Offer &offer, const Reach &reach)
{
    bool repeated = false;
    with_flow_snapshot(flow, [&](Snapshot snapshot) {
        const Layout layout(flow, offer);
        target::ensure_index(layout);
        source::Reading reading(flow, layout, snapshot, false, std::nullopt);
        repeated = source::has_repeated_keys(reading, reach.horizon.version, reach.leaves);
        reading.dimension.close();
    });
    return repeated;
}

Reach reach_of(Flow &flow, const Offer &offer)
{
    capture::require_readable(flow.captured());
    Reach reach{capture::wait_for_horizon(flow.captured().id, capture::Own::Final), false, {}};
    const bool key_was_dropped = source::may_have_lost_key(flow);
    if (!flow.progress.loaded || key_was_dropped)
        reach.leaves = capture::lock_leaves(flow.captured());
    if (key_was_dropped) {
        // The key is back, and now locked in place. The batch must end after that.
        source::require_unique_keys(flow);
        source::note_key_checked(flow);
        reach.horizon = capture::wait_for_horizon(flow.captured().id, capture::Own::Final);
        reach.keys_repeat = flow.progress.loaded && has_repeated_keys(flow, offer, reach);
    }

    const Version reached = std::max(reach.horizon.version, flow.progress.checkpoint.version.value_or(0));
    if (reach.horizon.held_back && has_change_after(flow, reached))
        warn(psprintf("flow %s is held back at version " INT64_FORMAT " by an open or prepared transaction",
                      flow.name(), reached),
             "Later changes wait until it ends. See pg_prepared_xacts and pg_stat_activity.");
    return reach;
}

bool lost_first_load(const Flow &flow)
{
    if (OidIsValid(flow.source()))
        return false;
    warn(psprintf("the source of flow %s was dropped before its first load", flow.name()),
         "The target gets only the rows that changed since the flow was created.");
    return true;
}

// A trigger on the target, or a condition, could apply the flow in the middle of its own batch.
void unless_running(const Flow &flow, Action batch)
{
    struct Running {
        Oid target;
        const Running *outer;
    };
    static const Running *innermost = nullptr;

    for (const Running *running = innermost; running != nullptr; running = running->outer) {
        if (running->target == flow.target())
            fail(ERRCODE_OBJECT_IN_USE, psprintf("cannot apply flow %s from within its own batch", flow.name()),
                 "Remove the call from the trigger or function that the batch runs.");
    }
    const Running running{flow.target(), innermost};
    innermost = &running;
    PG_TRY();
    {
        batch();
    }
    PG_FINALLY();
    {
        innermost = running.outer;
    }
    PG_END_TRY();
}

void copy_to_stream(Flow &flow, const Offer &offer, const Reach &reach, const BatchRequest &request, Snapshot snapshot,
                    Batch &batch)
{
    source::Stream stream(flow, offer, snapshot);
    if (flow.progress.loaded)
        batch.result.more = stream.read_changes(reach.horizon.version, request.batch_size);
    else
        stream.read_initial_rows(reach.leaves, reach.horizon.time);

    if (stream.events() > 0)
        stream.write(batch.id(), batch.result.counts);
    target::finish_retirements(flow, offer);
}

void fold_into_dimension(Flow &flow, const Offer &offer, const Reach &reach, const BatchRequest &request,
                         Snapshot snapshot, Batch &batch)
{
    const Layout layout(flow, offer, flow.capture && flow.progress.loaded ? reach.horizon.version : PG_INT64_MAX);
    if (!request.target_is_new)
        target::ensure_index(layout);
    source::Reading reading(flow, layout, snapshot, request.target_is_new, request.batch_size, &batch.drawn_id);
    if (request.target_is_new)
        reading.dimension.writer().load_directly();

    switch (flow.options.source_kind) {
    case SourceKind::Table:
        if (flow.progress.loaded || lost_first_load(flow))
            source::read_table(reading, reach.horizon.version, reach.keys_repeat, reach.leaves);
        else
            source::load_table(reading, reach.horizon, reach.leaves);
        break;
    case SourceKind::Feed:
        source::read_feed(reading, reach.horizon.version, reach.leaves);
        break;
    case SourceKind::Snapshot:
        source::read_snapshot(reading, request.snapshot_at.value_or(GetCurrentTimestamp()), request.target_is_new);
        break;
    case SourceKind::Watermark:
        source::Watermark watermark(reading);
        watermark.read();
        if (reading.events > 0)
            watermark.write(batch.id());
        watermark.discard();
        break;
    }
    batch.write(reading);
}

// In a change from before a column was lost, NULL is a value. Afterwards it is unknown. So each kind gets its own pass.
void fold_in_passes(Flow &flow, const Offer &offer, Reach reach, BatchRequest request, Batch &batch)
{
    const Version horizon = reach.horizon.version;
    // Only the horizon is known to have unique keys.
    if (reach.keys_repeat)
        request.batch_size.reset();
    const std::optional<int64> batch_size = request.batch_size;
    do {
        if (flow.progress.loaded)
            reach.horizon.version = offer.before_next_loss(flow.progress.checkpoint.version.value_or(0), horizon);
        if (batch_size)
            request.batch_size = *batch_size - batch.result.counts.events;
        with_flow_snapshot(
            flow, [&](Snapshot snapshot) { fold_into_dimension(flow, offer, reach, request, snapshot, batch); });
        target::finish_retirements(flow, offer);
    } while (reach.horizon.version < horizon && !batch.result.more);

    // The changes cannot always tell which of a key's rows is left, as when deletes are not captured.
    if (reach.keys_repeat && pg::exists(flow.source()))
        batch.pass(Layout(flow, offer), [&](source::Reading &reading) { source::mend_drift(reading, reach.leaves); });
}

// The flow's lock keeps two batches apart, but only a fresh snapshot shows the other one's work.
void require_current_snapshot(const Flow &flow, Snapshot snapshot)
{
    std::optional<Progress> seen = catalog::find<Progress>("pkey", flow.options.id, snapshot);
    ItemPointerData latest = flow.progress.place;
    if (!seen || !ItemPointerEquals(&seen->place, &latest))
        fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             psprintf("could not serialize access: flow %s has moved on since this transaction began", flow.name()),
             "Apply again in a new transaction.");
}

void require_same_file(Oid table)
{
    const std::optional<Datum> seen = pg::query_value(pg::Sql() << "SELECT relfilenode FROM pg_class WHERE oid = $1",
                                                      {{OIDOID, ObjectIdGetDatum(table)}});
    if (!seen || DatumGetObjectId(*seen) != pg::file_number_of(table))
        fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             psprintf("could not serialize access: %s was created, truncated or rewritten since this transaction began",
                      pg::qualified_name(table)),
             "Apply again in a new transaction.");
}

void require_request_to_fit(const Flow &flow, const BatchRequest &request)
{
    if (request.snapshot_at && flow.options.source_kind != SourceKind::Snapshot)
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("snapshot_at does not fit flow %s, whose source_kind is '%s'", flow.name(),
                      keyword(flow.options.source_kind)),
             "Leave it out.");
}

void run_batch(Flow &flow, const BatchRequest &request, Batch &batch)
{
    const Offer offer = target::catch_up(flow);
    require_no_children(flow);
    if (flow.capture)
        require_unbroken(flow);
    warn_of_troubles(flow);

    Reach reach;
    if (flow.capture) {
        if (!has_pending_changes(flow)) {
            batch.finish();
            return;
        }
        reach = reach_of(flow, offer);
    }
    if (flow.is_stream())
        with_flow_snapshot(flow,
                           [&](Snapshot snapshot) { copy_to_stream(flow, offer, reach, request, snapshot, batch); });
    else
        fold_in_passes(flow, offer, std::move(reach), request, batch);
    batch.finish();
}

} // namespace

void require_read_committed(const char *action)
{
    if (IsolationUsesXactSnapshot())
        fail(ERRCODE_INVALID_TRANSACTION_STATE,
             psprintf("cannot %s at an isolation level above READ COMMITTED", action),
             "Use BEGIN ISOLATION LEVEL READ COMMITTED. Writers and CALL cdc_scd.run() work at any level.");
}

void with_flow_snapshot(const Flow &flow, Callback<void(Snapshot)> body)
{
    const Vec<Oid> tables = lock_before_snapshot(flow);
    pg::with_statement_snapshot([&](Snapshot snapshot) {
        // Again, as rows may have moved to a child during a wait.
        AcceptInvalidationMessages();
        require_no_children(flow);
        if (IsolationUsesXactSnapshot()) {
            require_current_snapshot(flow, snapshot);
            for (const Oid table : tables)
                require_same_file(table);
        }
        unless_running(flow, [&] { body(snapshot); });
    });
}

BatchResult apply_batch(Flow &flow, const BatchRequest &request)
{
    require_writable();
    require_request_to_fit(flow, request);
    if (flow.options.capture_id)
        require_read_committed(psprintf("apply flow %s", flow.name()));

    Batch batch(flow);
    as_flow(flow, [&] { run_batch(flow, request, batch); });
    return batch.result;
}

Batch::Batch(Flow &flow) : flow_(flow)
{
    audit_.flow_id = flow.options.id;
    audit_.started_at = GetCurrentTimestamp();
    audit_.checkpoint_from = flow.progress.loaded ? flow.progress.checkpoint.text : nullptr;
}

int64 Batch::id()
{
    if (!result.batch_id) {
        result.batch_id = audit_.batch_id = drawn_id.get();
        target::check_constraints_at_once(flow_.target());
    }
    return *result.batch_id;
}

void Batch::pass(const Layout &layout, Callback<void(source::Reading &)> read)
{
    with_flow_snapshot(flow_, [&](Snapshot snapshot) {
        source::Reading reading(flow_, layout, snapshot, false, std::nullopt, &drawn_id);
        read(reading);
        write(reading);
    });
}

void Batch::write(source::Reading &reading)
{
    result.more = reading.more;
    if (reading.events == 0) {
        reading.dimension.close();
        return;
    }
    result.counts.events += reading.events;
    id();
    reading.dimension.write(result.counts, flow_.progress);
    result.counts.rejected += reading.rejects.write(id(), result.counts.rejected);
    reading.newest.store(flow_.progress);
    source::prune(reading.layout, flow_.progress);
}

BatchResult Batch::finish()
{
    Progress &progress = flow_.progress;
    const bool moved = !same_text(progress.checkpoint.text, audit_.checkpoint_from);
    if (!result.batch_id && !moved && progress.loaded && progress.last_error == nullptr)
        return result;

    audit_.finished_at = GetCurrentTimestamp();
    progress.loaded = true;
    progress.last_success = audit_.finished_at;
    progress.last_error = progress.last_hint = nullptr;
    catalog::save(progress);

    if (result.batch_id) {
        audit_.checkpoint_to = progress.checkpoint.text;
        audit_.counts = result.counts;
        catalog::save(audit_);
    }
    return result;
}

} // namespace cdc::flow
