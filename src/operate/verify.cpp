#include "operate/verify.h"

#include "capture/mirror.h"
#include "capture/rewind.h"
#include "capture/track.h"
#include "catalog/store.h"
#include "flow/trouble.h"
#include "pg/error.h"
#include "pg/json.h"
#include "pg/session.h"
#include "source/drift.h"
#include "source/feed.h"
#include "target/damage.h"
#include "target/follow.h"
#include "target/tables.h"

namespace cdc::operate {
namespace {

// A feed has no state to compare with, and a snapshot's next apply mends every difference.
bool can_drift(const Flow &flow)
{
    const SourceKind kind = flow.options.source_kind;
    return flow.progress.loaded && pg::exists(flow.source()) &&
           (kind == SourceKind::Table || kind == SourceKind::Watermark);
}

Vec<Oid> leaves_to_read(const Flow &flow)
{
    if (!flow.capture)
        return {};
    capture::require_readable(*flow.capture);
    return capture::lock_leaves(*flow.capture);
}

// In the order in which a migration locks them.
Flow lock_for_reading(Oid target)
{
    const Flow unlocked = load_flow(require_flow(target, "verify its flow"));
    for (const Oid table : {unlocked.source(), unlocked.capture ? unlocked.change_table() : InvalidOid}) {
        if (OidIsValid(table))
            LockRelationOid(table, AccessShareLock);
    }
    return load_flow(require_flow(target, "verify its flow"));
}

// Lets the target follow a migration, as the next apply would. Returns why the flow cannot go on, or null.
const char *obstacle_to_applying(const Flow &flow)
{
    const ErrorData *error = pg::attempt([&] {
        flow::require_no_children(flow);
        as_flow(flow, [&] {
            if (target::must_follow(flow, offer_to(flow))) {
                Flow locked = lock_flow(flow.target(), "verify its flow");
                target::catch_up(locked);
            }
        });
    });
    return error != nullptr ? error->message : nullptr;
}

void verify_capture(const Flow &flow, Callback<void(const Problem &)> report)
{
    for (const char *detail : capture::blind_spots(flow.captured()))
        report({"trigger", std::nullopt, detail});
    if (pg::exists(flow.source()) && !capture::is_mirrored(flow.captured()))
        report({"unseen migration", std::nullopt, "The source's columns changed while event triggers were off."});
    for (const char *addition : capture::ignored_additions(flow.change_table()))
        report({"change table", std::nullopt,
                psprintf("%s has %s, which captured changes bypass. Remove it.",
                         pg::qualified_name(flow.change_table()), addition)});
    if (flow.has_gap())
        report({"unseen rows", std::nullopt,
                psprintf("The flow has stopped until repair: %s.", flow.captured().gap_reason)});
}

void verify_rows(Flow &flow, Callback<void(const Problem &)> report)
{
    const Offer offer = offer_to(flow);
    const Layout layout(flow, offer);
    target::ensure_index(layout);
    Vec<pg::Field> keys;
    for (const int key : layout.keys)
        keys.push({layout.held[key]->target_name, layout.types[key], key});
    const pg::JsonShape json(keys);
    const auto key_of = [&](scd::Row row) {
        return json.convert(reinterpret_cast<const Datum *>(row.values), row.nulls);
    };

    const bool compare =
        can_drift(flow) &&
        (!flow.capture || (capture::untrackable(flow.source()) == nullptr && capture::is_mirrored(*flow.capture)));
    const Vec<Oid> leaves = compare ? leaves_to_read(flow) : Vec<Oid>{};
    lock_before_snapshot(flow);
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        target::find_damage(
            layout, snapshot,
            [&](const target::Damage &damage) {
                report({damage.problem, key_of(damage.values), damage.detail});
            },
            nullptr);
        if (!compare)
            return;

        // The checkpoint that goes with the rows in this snapshot.
        flow.progress = catalog::get<Progress>(flow.options.id, snapshot);
        source::Reading reading(flow, layout, snapshot, false, std::nullopt);
        source::find_drift(reading, leaves, [&](source::Difference difference, const scd::Event &event) {
            if (difference == source::Difference::Missing)
                report({"missing row", key_of(event.values),
                        "The source has the key, and the target has no current row."});
            else if (difference == source::Difference::Changed)
                report({"different values", key_of(event.values), "The current row differs from the source's."});
            else
                report({"extra row", key_of(event.values), "The target has a current row, and the source does not."});
        });
        reading.dimension.close();
    });
}

// Each pass writes before the next one reads.
void mend(Flow &flow, flow::Batch &batch)
{
    const Offer offer = offer_to(flow);
    Layout layout(flow, offer);
    target::ensure_index(layout);

    const Vec<Oid> leaves = leaves_to_read(flow);
    batch.pass(layout, [&](source::Reading &reading) {
        target::find_damage(
            layout, reading.snapshot, [&](const target::Damage &) { reading.events++; }, &reading.dimension.writer());
    });
    if (flow.options.source_kind == SourceKind::Feed && flow.progress.loaded) {
        batch.pass(layout, [&](source::Reading &reading) { source::reread_feed(reading, leaves); });
    } else if (can_drift(flow)) {
        layout.rules.retime = !layout.sequence.empty();
        batch.pass(layout, [&](source::Reading &reading) { source::mend_drift(reading, leaves); });
    }
    batch.finish();
}

flow::BatchResult sum(flow::BatchResult first, const flow::BatchResult &second)
{
    if (second.batch_id)
        first.batch_id = second.batch_id;
    for (int64 Counts::*count :
         {&Counts::events, &Counts::inserted, &Counts::updated, &Counts::deleted, &Counts::rejected})
        first.counts.*count += second.counts.*count;
    return first;
}

} // namespace

void verify(Oid target, Callback<void(const Problem &)> report)
{
    const Flow found = lock_for_reading(target);
    if (const std::optional<flow::Trouble> trouble = flow::source_trouble(found)) {
        report({trouble->problem, std::nullopt, trouble->detail});
        // Nothing tells its columns any more.
        if (!found.capture && !pg::exists(found.source()))
            return;
    }
    if (found.capture)
        verify_capture(found, report);
    if (const char *obstacle = obstacle_to_applying(found)) {
        report({"stopped", std::nullopt, obstacle});
        return;
    }
    if (found.is_stream())
        return;

    pg::lock_existing(target, AccessShareLock);
    Flow flow = load_flow(require_flow(target, "verify its flow"));
    as_flow(flow, [&] { verify_rows(flow, report); });
}

flow::BatchResult repair(Oid target)
{
    require_writable();
    const FlowOptions options = require_flow(target, "repair its flow");
    if (std::optional<Capture> capture = catalog::find<Capture>("pkey", options.capture_id.value_or(0))) {
        flow::require_read_committed(psprintf("repair flow %s", pg::qualified_name(target)));
        if (OidIsValid(capture->source))
            LockRelationOid(capture->source, AccessShareLock);
        // The flow, and its capture with it, may have gone during that wait.
        capture = catalog::get<Capture>(require_flow(target, "repair its flow").capture_id.value_or(0));
        capture::restore(*capture, target);
    }

    Flow flow = lock_flow(target, "repair its flow");
    const bool had_gap = flow.has_gap();
    if (had_gap) {
        flow.progress.repaired_version = flow.capture->gap_version.value_or(0);
        catalog::save(flow.progress);
    }
    if (flow.is_stream()) {
        if (had_gap)
            warn(psprintf("stream %s goes on without the changes that went unseen", flow.name()),
                 "To have it add up to the table again, drop it and create it anew.");
        return {};
    }

    const bool is_snapshot = flow.options.source_kind == SourceKind::Snapshot;
    if (is_snapshot)
        as_flow(flow, [&] { target::catch_up(flow); });
    const flow::BatchResult pending = is_snapshot ? flow::BatchResult{} : flow::apply_batch(flow, {});
    flow::Batch batch(flow);
    as_flow(flow, [&] { mend(flow, batch); });
    if (!is_snapshot)
        return sum(pending, batch.result);

    // A repair that finds nothing must not use up the time until now, which dated snapshots may still need.
    const Progress earlier = flow.progress;
    const flow::BatchResult compared = flow::apply_batch(flow, {});
    if (!compared.batch_id) {
        flow.progress.checkpoint.clock = earlier.checkpoint.clock;
        flow.progress.checkpoint.text = earlier.checkpoint.text;
        catalog::save(flow.progress);
    }
    return sum(batch.result, compared);
}

} // namespace cdc::operate
