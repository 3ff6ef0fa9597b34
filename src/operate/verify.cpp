#include "operate/verify.h"

#include "capture/change_table.h"
#include "capture/mirror.h"
#include "capture/track.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/batch.h"
#include "flow/locks.h"
#include "flow/trouble.h"
#include "pg/json.h"
#include "pg/session.h"
#include "source/kinds.h"
#include "target/damage.h"
#include "target/follow.h"
#include "target/tables.h"
#include "target/unknown_member.h"

namespace cdc::operate {
namespace {

using Report = Callback<void(const Problem &)>;
using source::Difference;

// Lets the target follow a migration, as the next apply would. Returns why the flow cannot go on, or null.
const char *obstacle_to_applying(const Flow &flow)
{
    const ErrorData *error = pg::attempt([&] {
        flow::require_no_children(flow);
        as_flow(flow, [&] {
            const source::Source &source = source::open_source(flow);
            // It fails for a view that can no longer be followed.
            source.view_tables();
            if (target::must_follow(flow, source.offer())) {
                Flow locked = flow::lock_flow(flow.target(), "verify its flow");
                flow::catch_up(locked);
            }
        });
    });
    return error != nullptr ? error->message : nullptr;
}

void verify_capture(const Flow &flow, const Capture &capture, Report report)
{
    for (const char *detail : capture::blind_spots(capture))
        report({"trigger", std::nullopt, detail});
    if (pg::exists(capture.source) && !capture::is_mirrored(capture))
        report({"unseen migration", std::nullopt, "The source's columns changed while event triggers were off."});
    for (const char *addition : capture::ignored_additions(capture.change_table))
        report({"change table", std::nullopt,
                psprintf("%s has %s, which captured changes bypass. Remove it.",
                         pg::qualified_name(capture.change_table), addition)});
    if (flow.has_gap(capture))
        report({"unseen rows", std::nullopt, psprintf("The flow has stopped until repair: %s.", capture.gap_reason)});
}

// Empty for what is no fault.
std::optional<Problem> problem_of(Difference difference)
{
    switch (difference) {
    case Difference::Missing:
        return Problem{"missing row", {}, "The source has the key, and the target has no current row."};
    case Difference::Changed:
        return Problem{"different values", {}, "The current row differs from the source's."};
    case Difference::Extra:
        return Problem{"extra row", {}, "The target has a current row, and the source does not."};
    default:
        return std::nullopt;
    }
}

void verify_rows(Flow &flow, Report report)
{
    source::Source &source = source::open_source(flow);
    const Offer offer = source.offer();
    const Layout layout(flow, offer);
    target::ensure_index(layout);

    Vec<pg::Field> keys;
    for (const int key : layout.keys)
        keys.push({layout.held[key]->target_name, layout.types[key], key});
    const pg::JsonShape json(keys);
    const auto report_for = [&](scd::Row row, Problem problem) {
        problem.key = json.convert(reinterpret_cast<const Datum *>(row.values), row.nulls);
        report(problem);
    };
    const auto report_damage = [&](const target::Damage &damage) {
        report_for(damage.values, {damage.problem, {}, damage.detail});
    };
    const auto report_difference = [&](Difference difference, const scd::Event &event) {
        if (const std::optional<Problem> problem = problem_of(difference))
            report_for(event.values, *problem);
    };

    if (target::lacks_unknown_member(flow))
        report({"no unknown member", std::nullopt, "Its row was removed from the target. repair puts it back."});

    const bool has_state = !flow.is_unsettled() && source.lock_state();
    flow::lock_before_snapshot(flow);
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        target::find_damage(layout, snapshot, report_damage, nullptr);
        if (!has_state)
            return;

        // Batches go on meanwhile. This is the checkpoint that goes with the rows in the snapshot.
        flow.progress = catalog::get<Progress>(flow.options.id, snapshot);
        if (flow.must_reread() || !flow.progress.loaded)
            return;
        flow::look_through_pipeline(flow, offer, snapshot, [&](source::Reading &reading) {
            source::Comparison comparison(reading, source::Comparison::Order::Any, report_difference);
            source.yield_state(reading, comparison);
            comparison.finish();
        });
    });
}

} // namespace

void verify(Oid target, Callback<void(const Problem &)> report)
{
    if (OidIsValid(catalog::find_successor(require_flow(target, "verify its flow"))))
        flow::lock_flow(target, "verify its flow");
    const Flow found = flow::lock_for_verifying(target);
    if (const std::optional<flow::Trouble> trouble = flow::source_trouble(found)) {
        report({trouble->problem, std::nullopt, trouble->detail});
        // Nothing tells its columns any more.
        if (found.is_cut_off())
            return;
    }
    for (const Capture &capture : found.captures)
        verify_capture(found, capture, report);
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

} // namespace cdc::operate
