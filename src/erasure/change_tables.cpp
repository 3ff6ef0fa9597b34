#include "erasure/change_tables.h"

#include "capture/versions.h"
#include "catalog/store.h"
#include "erasure/lineage.h"
#include "erasure/sweep.h"
#include "flow/graph.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc::erasure {
namespace {

// Otherwise rows that a view has never shown may match too, such as another tenant's.
bool names_primary_key(const Subject &subject, Oid table)
{
    const Vec<const char *> key = pg::primary_key_of(table);
    const auto lacks_a_part = [&](const Criterion &criterion) {
        return key.find([&](const char *part) { return !criterion.has(part); }) != nullptr;
    };
    return !key.empty() && subject.criteria.find(lacks_a_part) == nullptr;
}

} // namespace

ChangeTables::ChangeTables(Oid relation, const Reach &reach, Tally &tally)
    : relation_(relation), reach_(reach), tally_(tally), checked_(capture::wait_for_horizon(reach.captures).version)
{
}

// Whether it captures the application's table at which the erasure starts.
bool ChangeTables::is_first(const Capture &capture) const
{
    return !find_flow(relation_) && flow::share_rows(capture.source, relation_);
}

// A flow that has not loaded, or has lost its view, will read all of its source anyway.
Version ChangeTables::last_erasable(const Capture &capture) const
{
    Version last = is_first(capture) ? checked_ : PG_INT64_MAX;
    for (const FlowOptions &options : catalog::flows_reading(capture.id)) {
        if (const Flow flow = load_flow_without_columns(options); flow.progress.loaded && !flow.is_cut_off())
            last = std::min(last, flow.checkpoint().applied());
    }
    return last;
}

void ChangeTables::sweep(const ChangeSweep &changes)
{
    const Capture &capture = changes.capture;
    pg::require_owner(capture.change_table, "erase from it");
    Store store = change_store(capture);
    store.is_applied = psprintf("_commit_version <= " INT64_FORMAT, last_erasable(capture));
    if (store.can_match(changes.subject))
        pg::as_owner(pg::owner_of(store.table), nullptr,
                     [&] { erasure::sweep(store, changes.subject, *changes.identity, tally_); });
    // For a target, the flow that fills it tells.
    if (!store.can_miss(changes.subject) || !is_first(capture))
        return;
    tally_.miss(store.table);
    warn(psprintf("change table %s does not hold the columns of match, so it may still have what was to be erased",
                  pg::qualified_name(store.table)),
         "Match by columns that are captured.");
}

// Returns whether it could.
bool ChangeTables::try_to_sweep(const Capture &capture, const Subject &subject)
{
    const ErrorData *error = pg::attempt([&] {
        Vec<ChangeSweep> sweeps;
        erase_from({capture.source, capture, {}, {}, true}, subject, sweeps, tally_);
        sweep(sweeps[0]);
    });
    if (error != nullptr && error->sqlerrcode != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE &&
        error->sqlerrcode != ERRCODE_T_R_SERIALIZATION_FAILURE)
        ReThrowError(const_cast<ErrorData *>(error));
    return error == nullptr;
}

void ChangeTables::sweep_behind(Oid view, const Subject &subject, bool is_filtered, Outcome &outcome)
{
    check_stack_depth();
    for (const Use &use : uses_in(view)) {
        Vec<Link> back;
        for (const Link &link : use.links) {
            if (!link.is_computed)
                back.push({link.to, link.from});
        }
        const Subject behind = subject.through(back).unjoined();
        // Nothing tells what should replace the values from which a replaced one was computed.
        for (const Link &link : use.links) {
            if (subject.replacement_of(link.to) != nullptr && behind.replacement_of(link.from) == nullptr)
                outcome.has_missed = true;
        }
        const bool may_hide_rows = is_filtered || use.is_filtered;
        const Capture *capture = reach_.behind.find([&](const Capture &other) { return other.source == use.relation; });
        if (get_rel_relkind(use.relation) == RELKIND_VIEW)
            sweep_behind(use.relation, behind, may_hide_rows, outcome);
        else if (capture != nullptr && !change_store(*capture).can_miss(behind) &&
                 (!may_hide_rows || names_primary_key(behind, use.relation)) && try_to_sweep(*capture, behind))
            outcome.has_swept = true;
        else if (!behind.replacements.empty() || subject.can_be_matched_by(use.plain_columns()))
            outcome.has_missed = true;
    }
}

// The change tables of a view's tables are filled for its flows too. But a table may keep a row that the view has lost,
// and its other flows may not have had the changes.
void ChangeTables::sweep_behind_view(const Subject &subject)
{
    const auto reads_it = [&](const ReachedFlow *reached) {
        return reached->flow.options.reads_view && reached->flow.source() == relation_;
    };
    if (reach_.flows.find(reads_it) == nullptr)
        return;
    Outcome outcome;
    sweep_behind(relation_, subject, false, outcome);
    if (!outcome.has_swept || outcome.has_missed)
        warn(psprintf("the change tables behind view %s may still have what was to be erased",
                      pg::qualified_name(relation_)),
             "Call cdc_scd.erase() on its tables, or have cdc_scd.purge() remove their changes.");
}

} // namespace cdc::erasure
