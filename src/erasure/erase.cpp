#include "erasure/erase.h"

#include "capture/track.h"
#include "capture/transaction.h"
#include "catalog/counter.h"
#include "catalog/store.h"
#include "erasure/change_tables.h"
#include "erasure/lineage.h"
#include "erasure/reach.h"
#include "erasure/readers.h"
#include "flow/graph.h"
#include "flow/isolation.h"
#include "pg/error.h"

namespace cdc::erasure {
namespace {

// Erasing from a target is a change like any other to the flows that read it. So each relation's readers first apply
// what is pending, and are erased from then. They come after all that feeds them, and the change tables come last.
class Eraser {
public:
    Eraser(Oid relation, Datum match, std::optional<Datum> replace_with)
        : relation_(relation), match_(match), replace_with_(replace_with), reach_(lock_reach(relation))
    {
    }

    Tally run();

private:
    struct Visited {
        Oid relation;
        Span<Subject> subjects;
    };

    ReachedFlow *flow_of(Oid target) const;
    Vec<pg::Column> columns_of_source() const;
    void start_at_target(ReachedFlow &reached);
    Span<Subject> visit(Oid relation);
    Vec<Subject> arriving_at(Oid relation);
    Vec<Subject> arriving_at_view(Oid view);
    Vec<BaseTable> bases_of(const Flow &flow);
    void write_own_changes() const;
    void record() const;
    void report() const;

    Oid relation_;
    Datum match_;
    std::optional<Datum> replace_with_;
    Reach reach_;
    // For a relation that is no target.
    std::optional<Subject> given_;
    Vec<Visited> visited_;
    Vec<ChangeSweep> change_sweeps_;
    Tally tally_;
};

ReachedFlow *Eraser::flow_of(Oid target) const
{
    ReachedFlow **found =
        reach_.flows.find([&](const ReachedFlow *reached) { return reached->flow.target() == target; });
    return found != nullptr ? *found : nullptr;
}

// With those that it has lost, and that its readers still hold.
Vec<pg::Column> Eraser::columns_of_source() const
{
    Vec<pg::Column> columns = pg::columns_of(relation_);
    const auto add_lost = [&](const Store &store) {
        for (const Cell &cell : store.cells) {
            if (cell.is_former && pg::named(columns, cell.meaning) == nullptr)
                columns.push({cell.meaning, cell.type});
        }
    };
    if (const std::optional<Capture> capture = capture::find_capture(relation_))
        add_lost(change_store(*capture));
    for (const ReachedFlow *reached : reach_.flows) {
        if (reached->flow.source() == relation_)
            add_lost(target_store(reached->flow));
    }
    return columns;
}

void Eraser::start_at_target(ReachedFlow &reached)
{
    reached.apply_pending();
    Vec<pg::Column> columns;
    Vec<Link> to_source;
    for (const Cell &cell : target_store(reached.flow).cells) {
        columns.push({cell.name, cell.type});
        to_source.push({cell.name, cell.meaning});
    }
    const Subject subject = read_subject(relation_, columns, match_, replace_with_).through(to_source).unjoined();
    erase_from({reached.flow.source(), std::nullopt, Vec<ReachedFlow *>{&reached}, {}, true}, subject, change_sweeps_,
               tally_);
}

Vec<Subject> Eraser::arriving_at_view(Oid view)
{
    // Also those that only filter its rows.
    for (const Oid input : flow::inputs_of(view))
        visit(input);
    Vec<Subject> subjects;
    const Span<Use> uses = uses_in(view);
    for (const Use &use : uses) {
        for (const Subject &subject : visit(use.relation)) {
            Subject &passed = subjects.push(subject.through(use.links).without(use.others).joined_to(use.foreign));
            for (const Use &other : uses) {
                if (passed.can_be_matched_by(other.plain_columns()) && !use.is_told_from(other) &&
                    visit(other.relation).empty())
                    warn(psprintf("view %s does not tell the rows of %s from those of %s, so both may be erased from "
                                  "its flows",
                                  pg::qualified_name(view), pg::qualified_name(use.relation),
                                  pg::qualified_name(other.relation)),
                         "If they are other people's, roll back, and mark each arm of the UNION with a constant.");
            }
            // The view may have had a replaced column once, and its flows still do.
            for (const Replacement &replacement : subject.replacements) {
                if (replacement.columns.find([&](const char *name) { return pg::find_column(view, name); }) == nullptr)
                    passed = passed.with(replacement);
            }
        }
    }
    return subjects;
}

Vec<Subject> Eraser::arriving_at(Oid relation)
{
    if (given_ && flow::share_rows(relation, relation_))
        return {*given_};
    if (get_rel_relkind(relation) == RELKIND_VIEW)
        return arriving_at_view(relation);
    Vec<Subject> subjects;
    for (const ReachedFlow *reached : reach_.flows) {
        if (!flow::share_rows(relation, reached->flow.target()))
            continue;
        if (reached->flow.target() != relation_)
            visit(reached->flow.source());
        subjects.append(reached->passed_on());
    }
    return subjects;
}

Vec<BaseTable> Eraser::bases_of(const Flow &flow)
{
    Vec<BaseTable> bases;
    for (const Capture &capture : flow.captures) {
        for (const Subject &subject : visit(capture.source))
            bases.push({capture, subject});
    }
    return bases;
}

// Erases from the relation's readers, once. Returns what has gone from the relation.
Span<Subject> Eraser::visit(Oid relation)
{
    check_stack_depth();
    if (const Visited *known = visited_.find([&](const Visited &other) { return other.relation == relation; }))
        return known->subjects;
    const int entry = visited_.size();
    visited_.push({relation, {}});
    if (!pg::exists(relation))
        return {};

    Vec<Subject> subjects = arriving_at(relation);
    write_own_changes();
    Vec<ReachedFlow *> direct;
    Vec<ReachedFlow *> through_tables;
    for (ReachedFlow *reached : reach_.flows) {
        if (reached->flow.source() != relation || reached->flow.target() == relation_)
            continue;
        reached->apply_pending();
        (reached->flow.options.reads_view ? through_tables : direct).push(reached);
    }

    const bool is_first = given_ && flow::share_rows(relation, relation_);
    const std::optional<Capture> capture = subjects.empty() ? std::nullopt : capture::find_capture(relation);
    for (Subject &subject : subjects) {
        for (ReachedFlow *reached : through_tables)
            erase_from({relation, std::nullopt, Vec<ReachedFlow *>{reached}, bases_of(reached->flow), is_first},
                       subject, change_sweeps_, tally_);
        if (capture || !direct.empty() || (is_first && through_tables.empty()))
            subject = erase_from({relation, capture, direct, {}, is_first}, subject, change_sweeps_, tally_);
    }
    return visited_[entry].subjects = subjects;
}

void Eraser::write_own_changes() const
{
    const auto is_unwritten = [](const Capture &capture) { return capture::has_unwritten_changes(capture.id); };
    if (reach_.captures.find(is_unwritten) != nullptr)
        capture::stamp_early();
    if (const Capture *capture = reach_.captures.find(is_unwritten))
        fail(ERRCODE_OBJECT_IN_USE,
             psprintf("cannot erase while a statement or deferred check on %s is not finished",
                      pg::qualified_name(capture->source)),
             "Call cdc_scd.erase() in a statement of its own, after SET CONSTRAINTS ALL IMMEDIATE.");
}

void Eraser::record() const
{
    Erasure erasure;
    erasure.id = catalog::new_object_id();
    erasure.erased_at = GetCurrentTimestamp();
    erasure.erased_by = GetUserNameFromId(GetUserId(), false);
    erasure.schema_name = get_namespace_name(get_rel_namespace(relation_));
    erasure.relation_name = get_rel_name(relation_);
    erasure.replaced = replace_with_.has_value();
    erasure.rows = tally_.rows();
    catalog::save(erasure);
}

void Eraser::report() const
{
    if (tally_.rows() == 0)
        ereport(NOTICE, errmsg("there was nothing to erase from %s", pg::qualified_name(relation_)),
                errhint("Applying a delete may have removed it all already. Otherwise check the values: letter case "
                        "and spaces may matter."));
    if (!tally_.unreached().empty())
        warn(psprintf("the erased keys keep their values in columns that their source no longer has: %s",
                      pg::name_list(tally_.unreached())),
             "If one was made from a replaced column, call cdc_scd.erase() with it in replace_with: on the source if "
             "that had it, and otherwise on the target.");
    if (!tally_.overreached().empty())
        warn(psprintf("other versions of the matching keys had other values in these columns, and lose them too: %s",
                      pg::name_list(tally_.overreached())),
             "If those are other people's, roll back, and replace the one value with a plain UPDATE instead.");
}

Tally Eraser::run()
{
    write_own_changes();
    ChangeTables change_tables(relation_, reach_, tally_);
    if (ReachedFlow *reached = flow_of(relation_))
        start_at_target(*reached);
    else
        given_ = read_subject(relation_, columns_of_source(), match_, replace_with_);

    visit(relation_);
    for (const Capture &capture : reach_.captures)
        visit(capture.source);
    for (const ReachedFlow *reached : reach_.flows) {
        if (reached->flow.target() != relation_)
            visit(reached->flow.source());
    }
    write_own_changes();
    for (const ChangeSweep &changes : change_sweeps_)
        change_tables.sweep(changes);
    if (given_)
        change_tables.sweep_behind_view(*given_);
    for (ReachedFlow *reached : reach_.flows)
        reached->finish(tally_);
    record();
    report();
    return std::move(tally_);
}

} // namespace

Tally erase(Oid relation, Datum match, std::optional<Datum> replace_with)
{
    require_writable();
    flow::require_read_committed("erase");
    return Eraser(relation, match, replace_with).run();
}

} // namespace cdc::erasure
