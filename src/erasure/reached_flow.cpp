#include "erasure/reached_flow.h"

#include "capture/versions.h"
#include "catalog/store.h"
#include "erasure/reminder.h"
#include "erasure/sweep.h"
#include "flow/batch.h"
#include "flow/isolation.h"
#include "flow/pending.h"
#include "flow/pipeline.h"
#include "model/integrity.h"
#include "model/route.h"
#include "pg/error.h"
#include "pg/session.h"
#include "source/kinds.h"
#include "source/on_view.h"
#include "target/erased.h"
#include "target/ledger.h"
#include "target/tables.h"

namespace cdc::erasure {
namespace {

// For a flow that has lost its source, and may get another.
Offer last_known_offer(const Flow &flow)
{
    Offer offer{&source::kind_of(flow.options), InvalidOid, {}};
    for (const FlowColumn &column : flow.columns) {
        const std::optional<pg::Column> stored =
            column.sequence_position
                ? pg::find_column(flow.options.ledger, target::ledger_sequence_name(*column.sequence_position))
                : std::nullopt;
        offer.columns.push({column.id, column.state, column.source_name, stored ? stored->type : type_of(column)});
    }
    return offer;
}

void look_at(const Flow &flow, const Offer &offer, Callback<void(source::Reading &)> body)
{
    const auto look = [&](Snapshot snapshot) { flow::look_through_pipeline(flow, offer, snapshot, body); };
    if (flow.is_cut_off())
        pg::with_latest_snapshot(look);
    else
        flow::with_flow_snapshot(flow, look);
}

// The target with only its present columns, or with only its previous ones and its keys.
Store part_of(const Flow &flow, const Identity &identity, bool is_previous)
{
    Store part = target_store(flow);
    for (const Cell &cell : std::exchange(part.cells, {})) {
        if (cell.is_previous == is_previous || has_name(identity.names(), cell.meaning))
            part.cells.push(cell);
    }
    return part;
}

// Each previous value is from a change of its own, so nothing tells whose it was. They go in all keys that were found.
Subject previous_values_of(const Subject &subject, const Identity &identity)
{
    Criterion keys = identity.criterion();
    keys.is_given = true;
    Vec<const char *> values;
    for (const char *name : subject.own.value_or(Names())) {
        if (!has_name(identity.names(), name))
            values.push(name);
    }
    Subject previous = subject;
    previous.criteria = Vec<Criterion>{keys};
    previous.replaces = true;
    if (!subject.replaces)
        previous.replacements = Vec<Replacement>{{values, nullptr}};
    return previous;
}

void hint_at_foreign_key(void *)
{
    if (geterrcode() == ERRCODE_FOREIGN_KEY_VIOLATION)
        errhint("Give the foreign key an ON DELETE action. A deferred one is enough only if the referring table is a "
                "flow's target, and the referenced table's owner itself calls cdc_scd.erase().");
}

} // namespace

ReachedFlow::ReachedFlow(Flow locked) : flow(std::move(locked))
{
    require_whole(flow, source::kind_of(flow.options));
}

void ReachedFlow::apply_pending()
{
    if (flow.is_cut_off()) {
        offer_ = last_known_offer(flow);
        return;
    }
    flow::apply_pending(flow);
    as_flow(flow, [&] { offer_ = flow::catch_up(flow); });
}

Vec<pg::Column> ReachedFlow::keys() const
{
    Vec<pg::Column> columns;
    for (const FlowColumn *key : flow.in_role(&FlowColumn::key_position))
        columns.push({key->source_name, pg::required_column(flow.target(), key->target_name).type});
    return columns;
}

bool ReachedFlow::is_in_order() const
{
    return offer_.kind->is(SourceKind::InOrder);
}

void ReachedFlow::collect_keys(const Subject &subject, Identity &identity) const
{
    as_flow(flow, [&] {
        Store target = target_store(flow);
        Vec<Store *> stores = helper_stores(flow);
        stores.push(&target);
        for (const Store *store : stores)
            erasure::collect_keys(*store, subject, Vec<Identity *>{&identity});
        collect_keys_of_rejects(flow, subject, identity);
    });
}

Vec<Cell> ReachedFlow::view_cells() const
{
    Vec<Cell> cells;
    for (const pg::Field &field : source::view_fields(flow, offer_))
        cells.push({field.name, field.name, field.type});
    return cells;
}

void ReachedFlow::scan_view(Callback<void(TupleTableSlot *)> visit) const
{
    // One that has not loaded has no checkpoint to read at.
    Flow present = copy_of(flow);
    if (!flow.progress.loaded)
        present.progress.checkpoint.advance_to(capture::last_drawn());
    as_flow(present, [&] {
        source::Source &source = source::open_source(present);
        source.begin_fill();
        look_at(present, offer_, [&](source::Reading &reading) { source.scan_view(reading, visit); });
    });
}

void ReachedFlow::require_replaceable(const Subject &subject) const
{
    if (!target_store(flow).can_match(subject))
        return;
    for (const FlowColumn &column : flow.columns) {
        if (column.is_essential() && subject.replacement_of(column.source_name) != nullptr)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("cannot replace column \"%s\", by which flow %s %s", column.source_name, flow.name(),
                          column.key_position ? "tells its keys apart" : "orders its events"),
                 "Leave out replace_with, so that the rows are removed.");
    }
}

// Nothing tells any more what the view made them from.
Subject ReachedFlow::with_lost_columns(const Subject &subject) const
{
    Vec<const char *> lost;
    for (const char *name : target_store(flow).unreached_by(subject)) {
        if (!has_name(subject.lost, name))
            lost.push(name);
    }
    if (lost.empty())
        return subject;
    ereport(NOTICE, errmsg("flow %s also loses the erased keys' values in columns that its view no longer has: %s",
                           flow.name(), pg::name_list(lost)));
    return subject.with(Replacement{lost, nullptr, true});
}

// When a key is joined to another row, it may keep a value of the first, and nothing tells any more whose that is.
void ReachedFlow::warn_of_inherited_values(const Subject &subject) const
{
    const auto is_erased = [&](const FlowColumn *column) {
        return subject.replaces ? subject.replacement_of(column->source_name) != nullptr
                                : subject.owns(column->source_name);
    };
    const auto is_matched = [&](const FlowColumn *column) {
        return subject.criteria.find([&](const Criterion &criterion) {
            return criterion.is_given && criterion.has(column->source_name);
        }) != nullptr;
    };
    const auto why = [&](const FlowColumn *column) -> const char * {
        if (column->overwrites && is_matched(column))
            return "overwrites a column of match";
        if (is_erased(column) && (flow.options.ignore_null_updates || column->ignores_nulls))
            return "ignores NULLs";
        if (is_erased(column) && column->previous_name != nullptr && !is_matched(column))
            return "keeps previous values";
        return nullptr;
    };
    const Vec<FlowColumn *> held = flow.held_columns();
    if (FlowColumn *const *column = held.find([&](const FlowColumn *one) { return why(one) != nullptr; }))
        warn(psprintf("flow %s %s, so it may have erased values in rows that do not match", flow.name(), why(*column)),
             "Search its target for them.");
}

// The columns of match may not be enough to tell whose a row is.
void ReachedFlow::warn_of_unheld_columns(const Store &target, const Subject &subject, const Identity &identity) const
{
    const Names held = target.meanings();
    const auto lacks_marks = [&](const Criterion &criterion) {
        return !criterion.others.empty() && criterion.others.find([&](const Mark &mark) {
            return covers(held, Vec<Names>{mark.columns});
        }) == nullptr;
    };
    if (subject.criteria.find(lacks_marks) != nullptr)
        warn(psprintf("flow %s does not hold the constant that marks the arms of a UNION, so matching rows of all arms "
                      "are erased from it",
                      flow.name()),
             "If they are other people's, roll back.");
    if (identity.is_joined() && !identity.names().empty() && !subject.is_identified_by(held))
        warn(psprintf("flow %s holds no unique key of the erased rows, so it keeps their versions that do not match",
                      flow.name()),
             "Erase by their earlier values too.");
}

void ReachedFlow::sweep_target(const Store &target, const Subject &subject, const Identity &identity, Tally &tally)
{
    sweep(target, subject, identity, tally, flow.is_stream() ? Removal::Blank : Removal::Delete);
    passed_on_.push(subject.with_lost(target.unreached_by(subject)).through(links_of(flow, target)));
}

void ReachedFlow::sweep_tables(const Subject &subject, const Identity &identity, Tally &tally)
{
    const bool splits = identity.is_joined() && flow.keeps_previous() && !identity.names().empty();
    Store target = splits ? part_of(flow, identity, false) : target_store(flow);
    // Events that come in any order are kept from coming back instead, whatever the source still has.
    const bool follows_source = is_in_order() || identity.is_joined();
    target.follows_source = follows_source;
    if (!subject.replaces && !follows_source)
        target.may_stay = "false";
    target::check_constraints_at_once(flow.target());
    with_error_callback(hint_at_foreign_key, nullptr, [&] { sweep_target(target, subject, identity, tally); });
    if (splits) {
        const Subject previous = previous_values_of(subject, identity);
        sweep_target(part_of(flow, identity, true), previous, identity, tally);
        // Its readers may have had the subject in keys that have since moved on.
        passed_on_.back().criteria =
            subject.with(previous.criteria[0]).through(links_of(flow, target_store(flow))).criteria;
    }

    for (Store *helper : helper_stores(flow)) {
        helper->follows_source = follows_source;
        if (!subject.replaces && !identity.is_joined())
            helper->may_stay = "false";
        sweep(*helper, subject, identity, tally);
    }
}

void ReachedFlow::note_missed_columns(const Store &target, const Subject &subject)
{
    for (const Cell &cell : target.cells) {
        const bool is_concerned =
            subject.replaces ? subject.replacement_of(cell.meaning) != nullptr : subject.owns(cell.meaning);
        if (is_concerned)
            add_name_once(missed_columns_, cell.name);
    }
}

void ReachedFlow::erase(const Subject &arriving, const Identity &identity, Span<BaseTable> bases, Tally &tally)
{
    const Store target = target_store(flow);
    const bool can_match = target.can_match(arriving);
    // Its rejects and staged rows may have more columns than its target.
    Subject subject = can_match ? arriving : arriving.without_keys();
    if (target.can_miss(subject))
        note_missed_columns(target, subject);
    else
        has_matched_ = true;
    if (can_match) {
        if (subject.replaces && subject.own && !identity.is_joined() && get_rel_relkind(flow.source()) == RELKIND_VIEW)
            subject = with_lost_columns(subject);
        if (subject.replaces && flow.is_cut_off())
            warn(psprintf("flow %s has lost its source, so nothing tells which columns were computed from "
                          "replaced ones",
                          flow.name()),
                 "Name those in replace_with too.");
        if (identity.is_joined())
            warn_of_inherited_values(subject);
        if (subject.own)
            warn_of_unheld_columns(target, subject, identity);
    }

    as_flow(flow, [&] {
        std::optional<Reminder> reminder;
        if (!flow.is_stream()) {
            if (const Layout layout(flow, offer_); target::can_get_old_events(layout))
                reminder.emplace(layout);
        }
        const SweptRejects rejects =
            sweep_rejects(flow, subject, bases, reminder ? reminder->wanted_of_rejects() : Span<Criterion>());
        if (reminder)
            look_at(flow, offer_, [&](source::Reading &reading) {
                reminder->write(flow, reading, subject, identity, rejects.has_match);
            });
        sweep_tables(subject, identity, tally);
        if (rejects.rows > 0)
            tally.add(catalog::relation_oid("rejects"), rejects.rows);
    });
}

void ReachedFlow::finish(Tally &tally)
{
    if (const int64 errors = erase_error_texts(flow); errors > 0)
        tally.add(catalog::relation_oid("batches"), errors);
    if (has_matched_ && missed_columns_.empty())
        return;
    tally.miss(flow.target());
    const char *why = passed_on_.empty() ? "has a source into which erase cannot follow the columns of match"
                      : has_matched_     ? "holds the columns of match for only some of its values"
                                         : "does not hold the columns of match";
    const char *where =
        missed_columns_.empty() ? "" : psprintf(", in these columns: %s", pg::name_list(missed_columns_));
    warn(psprintf("flow %s %s, so it may still have what was to be erased%s", flow.name(), why, where),
         psprintf("Call cdc_scd.erase(%s, ...) with columns that it has. A fact table that has only the person's "
                  "surrogate key needs nothing more.",
                  flow.argument()));
}

} // namespace cdc::erasure
