#include "flow/reset.h"

#include "capture/change_table.h"
#include "capture/transaction.h"
#include "catalog/store.h"
#include "flow/batch.h"
#include "flow/isolation.h"
#include "flow/locks.h"
#include "flow/pending.h"
#include "flow/trouble.h"
#include "pg/arguments.h"
#include "pg/cast.h"
#include "pg/session.h"
#include "pg/spi.h"
#include "source/event_sorter.h"
#include "source/kinds.h"
#include "target/instants.h"
#include "target/ledger.h"
#include "target/tables.h"

namespace cdc::flow {
namespace {

int64 delete_rows(Oid table, const char *condition = "true")
{
    return pg::exists(table) ? pg::execute(pg::Sql() << "DELETE FROM " << pg::Table{table} << " WHERE " << condition)
                             : 0;
}

void forget_position(Checkpoint &checkpoint)
{
    checkpoint.watermark = {};
    // The version stays: pending changes are still to come.
    if (!checkpoint.version)
        checkpoint.text = nullptr;
}

void forget_everything(Flow &flow, const SourceKind &kind, Batch &batch)
{
    target::check_constraints_at_once(flow.target());
    batch.count_deleted(delete_rows(flow.target(), all_but_unknown_member(flow.options)));
    delete_rows(flow.options.ledger);
    delete_rows(flow.options.seen);

    Progress &progress = flow.progress;
    const bool is_feed = kind.is(SourceKind::Captured) && !kind.is(SourceKind::InOrder);
    progress.owed = is_feed && (progress.loaded || flow.must_reread()) ? Owed::Rereading : Owed::Nothing;
    progress.loaded = progress.has_truncates = false;
    progress.newest = progress.pruned_before = progress.history_from = nullptr;
    progress.checkpoint.clock.reset();
    forget_position(progress.checkpoint);
}

void rewind_rows(Pipeline &pipeline, Datum point)
{
    source::EventSorter keys(pipeline.layout, source::EventSorter::Order::Arrival);
    pipeline.sink.for_each_key_from(point, [&](scd::Row key) {
        keys.add({scd::Operation::Touch, key, {}, std::nullopt}, 0);
    });
    keys.for_each_key(pipeline.sink,
                      [&] { pipeline.reading.events += pipeline.sink.rewind(keys.key(), point) ? 1 : 0; });
}

// Whatever the flow has reached at or after the point goes back to the latest instant that remains.
void rewind_progress(Progress &progress, const Layout &layout, Datum point)
{
    const pg::Type type = layout.instant_type();
    const std::optional<Datum> latest = target::latest_instant(layout, point);
    const char *latest_text = latest ? pg::to_text(*latest, type.oid) : nullptr;
    const auto is_from = [&](const char *text, Datum instant) {
        return text != nullptr && layout.compare_instants(pg::from_text(text, type), instant) >= 0;
    };

    const auto take_back = [&](const char *&limit) {
        if (limit != nullptr && (!latest || is_from(limit, *latest)))
            limit = latest_text;
    };
    const bool newest_goes = is_from(progress.newest, point);
    if (newest_goes) {
        progress.newest = latest_text;
        take_back(progress.pruned_before);
    }
    // A cut-off by the clock owes nothing to the events that are forgotten.
    if (is_from(progress.history_from, point) || (newest_goes && !pg::is_date_or_time(type.oid))) {
        take_back(progress.history_from);
        take_back(progress.pruned_before);
    }

    Checkpoint &checkpoint = progress.checkpoint;
    if (checkpoint.clock && pg::is_date_or_time(type.oid) &&
        layout.compare_instants(pg::instant_as(*checkpoint.clock, type), point) >= 0) {
        checkpoint.clock =
            latest && layout.sequence.empty() ? std::optional(DatumGetTimestampTz(*latest)) : std::nullopt;
        if (!checkpoint.version)
            checkpoint.text = checkpoint.clock ? latest_text : nullptr;
    }

    // Nothing remains to tell any order_by value but the sequence's own.
    const Vec<FlowColumn *> order = layout.flow.in_role(&FlowColumn::order_position);
    if (checkpoint.watermark.empty() || (order[0]->sequence_position == 0 && !is_from(checkpoint.watermark[0], point)))
        return;
    forget_position(checkpoint);
    if (order.size() == 1 && order[0]->sequence_position == 0 && latest) {
        checkpoint.watermark = Vec<const char *>{latest_text};
        checkpoint.text = latest_text;
    }
}

void forget_from(Flow &flow, const Offer &offer, Datum point, Batch &batch)
{
    batch.count_deleted(0);
    target::check_constraints_at_once(flow.target());
    batch.make_pass(offer, {}, [&](Pipeline &pipeline) {
        rewind_rows(pipeline, point);
        return flow.checkpoint();
    });

    const Layout layout(flow, offer);
    target::cut_ledger(layout, point);
    batch.conform_rows(offer);
    rewind_progress(flow.progress, layout, point);
    // Read from the beginning, a row that was seen must still win a tie with an earlier one.
    if (flow.checkpoint().watermark.empty())
        delete_rows(flow.options.seen);
}

BatchResult forget(Flow &flow, std::optional<Datum> point)
{
    Batch batch(flow);
    as_flow(flow, [&] {
        const Offer offer = source::open_source(flow).offer();
        if (point)
            forget_from(flow, offer, *point, batch);
        else
            forget_everything(flow, *offer.kind, batch);
    });
    // Otherwise a repair would bring back the events that were forgotten.
    flow.progress.replay_after = flow.checkpoint().applied();
    batch.record();
    return batch.result();
}

bool has_pending_changes(const Flow &flow)
{
    return flow.captures.find([&](const Capture &capture) {
        return capture::has_unwritten_changes(capture.id) ||
               capture::has_change_in(capture.change_table, {flow.checkpoint().applied()});
    }) != nullptr;
}

// Under the caller's settings.
Datum read_point(const char *text, pg::Type type)
{
    Datum point = 0;
    type.typmod = -1;
    pg::reading_value("from_point", type, [&] { point = pg::from_text(text, type); });
    return point;
}

} // namespace

int64 reset_flow(Oid target, const char *from_point)
{
    require_writable();
    Flow flow = lock_flow(target, "reset its flow");
    if (flow.is_stream())
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is a stream, whose events cannot be taken back", flow.name()),
             "Drop it with cdc_scd.drop_flow(), and create another with mode => 'replay'.");
    require_read_committed(psprintf("reset flow %s", flow.name()));
    if (!pg::exists(flow.source()))
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("cannot reset flow %s: its source is gone, so nothing could be read again", flow.name()),
             psprintf("First call cdc_scd.alter_flow(%s, source => ...).", flow.argument()));

    const pg::CastSettings settings = pg::cast_settings();
    std::optional<Datum> point;
    const char *extent = "everything";
    as_flow(flow, [&] {
        const pg::Type type = catch_up(flow).instant_type(flow);
        require_no_children(flow);
        if (from_point == nullptr)
            return;
        pg::with_cast_settings(settings, [&] { point = read_point(from_point, type); });
        extent = psprintf("from %s", pg::to_text(*point, type.oid));
    });

    const BatchResult result = forget(flow, point);
    if (point) {
        // What is forgotten must not depend on when the flow last ran. Pending corrections need the rewound rows.
        const Version applied = flow.checkpoint().applied();
        if (has_pending_changes(flow))
            attempt_on(flow, [&] { apply_pending(flow); });
        if (flow.checkpoint().applied() != applied)
            forget(flow, point);
        if (flow.progress.loaded && flow.progress.owed == Owed::Nothing)
            flow.progress.owed = Owed::Rereading;
        catalog::save(flow.progress);
    }
    catalog::log_call(flow.options.id, "reset",
                      psprintf("%s, in batch " INT64_FORMAT, extent, result.batch_id.value_or(0)));
    return result.counts.deleted;
}

} // namespace cdc::flow
