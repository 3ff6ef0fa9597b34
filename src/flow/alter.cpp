#include "flow/alter.h"

#include "catalog/store.h"
#include "flow/batch.h"
#include "flow/column_options.h"
#include "flow/definition.h"
#include "flow/isolation.h"
#include "flow/locks.h"
#include "flow/new_columns.h"
#include "flow/new_source.h"
#include "flow/pending.h"
#include "flow/printers.h"
#include "model/condition.h"
#include "pg/names.h"
#include "pg/session.h"
#include "source/kinds.h"
#include "target/essentials.h"
#include "target/expiry.h"
#include "target/follow.h"
#include "target/ledger.h"
#include "target/surrogates.h"

namespace cdc::flow {
namespace {

target::Choice changed_columns(const Flow &flow, const Flow &wanted)
{
    target::Choice choice;
    for (const FlowColumn &column : wanted.columns) {
        if (column.held() != flow.column(column.id)->held())
            (column.held() ? choice.to_hold : choice.to_release).push(column.id);
    }
    return choice;
}

Vec<ColumnId> overwritten_only_by(const Flow &flow, const Flow &other)
{
    Vec<ColumnId> ids;
    for (const FlowColumn &column : flow.columns) {
        if (column.overwrites && !other.column(column.id)->overwrites)
            ids.push(column.id);
    }
    return ids;
}

class Alteration {
public:
    Alteration(Oid target, const pg::Arguments &given, bool is_whole)
        : flow_(lock_flow(target, "alter its flow")), given_(given), is_whole_(is_whole)
    {
    }

    void make();

private:
    void require_to_fit();
    Flow read_options(Stage last);
    void decline_columns();
    void follow_source();
    Vec<Leaving> change_source(Oid relation);
    bool changes_shape(const Flow &wanted) const;
    void take_options(const Flow &wanted);
    void conform_rows(Span<ColumnId> ceasing);
    void keep_sequences(const target::Choice &choice);
    void add_surrogate_key();
    void fill_current_rows(bool has_new_source);
    void log_changes(Span<Argument> before, bool has_new_source) const;

    Flow flow_;
    const pg::Arguments &given_;
    bool is_whole_;
    Offer offer_;
    bool has_read_conditions_ = false;
    // Those of a new source that the old one lacked.
    Vec<ColumnId> new_columns_;
};

void Alteration::require_to_fit()
{
    const Draft draft{flow_, given_, is_whole_};
    if (flow_.is_stream() && gives_any_option(draft))
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is a stream, which has no options to alter", flow_.name()),
             "Drop it with cdc_scd.drop_flow(), and create another.");
    if (flow_.is_stream())
        return;
    const Flow wanted = read_options(Stage::Plain);
    require_options_to_fit(draft);
    // What is pending may have the very row that the flow has stopped at.
    if (wanted.options.on_bad_row == OnBadRow::Reject && flow_.options.on_bad_row != OnBadRow::Reject) {
        flow_.options.on_bad_row = OnBadRow::Reject;
        catalog::save(flow_.options);
    }
}

// Returns the flow as the arguments would have it.
Flow Alteration::read_options(Stage last)
{
    Flow wanted = copy_of(flow_);
    for (const ColumnId id : flow_.options.all_columns ? Span<ColumnId>(new_columns_) : Span<ColumnId>()) {
        FlowColumn &column = *wanted.column(id);
        if (!column.held() && !is_never_held(wanted, column))
            hold_by_choice(wanted, column);
    }
    Draft draft{wanted, given_, is_whole_, &offer_, &flow_};
    for (const Stage stage : {Stage::Kind, Stage::Plain, Stage::Roles, Stage::Conditions, Stage::Rest}) {
        if (stage <= last && !flow_.is_stream() && !(stage == Stage::Conditions && has_read_conditions_))
            set_options(draft, stage);
    }
    return wanted;
}

// A column that the source has just gained, and that the call leaves out, must not reach the target even once.
void Alteration::decline_columns()
{
    const Draft draft{flow_, given_, is_whole_};
    const bool lists_held = draft.names("columns") != nullptr;
    const char *argument = lists_held ? "columns" : "except_columns";
    if (draft.names(argument) == nullptr || !pg::exists(flow_.source()))
        return;
    const Vec<const char *> listed = pg::read_names(draft.names(argument), argument);
    Vec<const char *> declined;
    for (const pg::Column &column : pg::columns_of(flow_.source())) {
        if (has_name(listed, column.name) != lists_held)
            declined.push(column.name);
    }
    flow_.declined = declined;
}

Vec<Leaving> Alteration::change_source(Oid relation)
{
    // Columns are matched by the names that they have today, where the flow can still follow its old source.
    attempt_on(flow_,
               [&] { as_flow(flow_, [&] { target::follow_schema(flow_, source::open_source(flow_).offer()); }); });
    Vec<Leaving> leaving = take_new_source(flow_, relation);
    new_columns_ =
        match_new_columns(flow_, [&](const char *argument) { return is_whole_ || !given_.is_null(argument); });

    Vec<ColumnId> retired;
    for (const FlowColumn *column : flow_.held_columns()) {
        if (column->state == ColumnState::Retired)
            retired.push(column->id);
    }
    follow_source();
    for (const FlowColumn *column : flow_.held_columns()) {
        if (column->state == ColumnState::Retired && !retired.contains(column->id))
            warn(psprintf("flow %s keeps the old values of column \"%s\" in \"%s\"", flow_.name(), column->source_name,
                          column->target_name),
                 "They cannot be converted to the type that the new source has.");
    }
    as_flow(flow_, [&] { source::open_source(flow_).vet_options(offer_); });
    return leaving;
}

// A flow may have stopped for a condition that the call replaces.
void Alteration::follow_source()
{
    as_flow(flow_, [&] { offer_ = source::open_source(flow_).offer(); });
    if (!target::has_essential_columns(flow_, offer_) ||
        pg::attempt([&] { require_conditions_to_fit(flow_, offer_); }) != nullptr) {
        Draft draft{flow_, given_, is_whole_, &offer_};
        set_options(draft, Stage::Conditions);
        has_read_conditions_ = true;
    }
    as_flow(flow_, [&] {
        target::follow_schema(flow_, offer_);
        offer_ = source::open_source(flow_).offer();
    });
}

bool Alteration::changes_shape(const Flow &wanted) const
{
    const target::Choice choice = changed_columns(flow_, wanted);
    return !choice.to_hold.empty() || !choice.to_release.empty() ||
           !same_text(wanted.options.surrogate_key, flow_.options.surrogate_key) ||
           !same_text(print_overwritten(wanted), print_overwritten(flow_));
}

void Alteration::conform_rows(Span<ColumnId> ceasing)
{
    Batch batch(flow_);
    batch.conform_rows(offer_, ceasing);
    batch.record();
}

// A row that shows its key's latest sequence has no memo of it.
void Alteration::keep_sequences(const target::Choice &choice)
{
    if (choice.to_release.find([&](ColumnId id) { return flow_.column(id)->sequence_position; }) == nullptr)
        return;
    Batch batch(flow_);
    batch.make_pass(offer_, {}, [&](Pipeline &pipeline) {
        pipeline.reading.events = pipeline.sink.remember_sequences() ? 1 : 0;
        return flow_.checkpoint();
    });
    batch.record();
}

void Alteration::add_surrogate_key()
{
    const char *name = flow_.options.surrogate_key;
    const Vec<TargetColumn> columns = Layout(flow_, offer_).shape.present();
    const auto has_that_name = [&](const TargetColumn &column) { return same_text(column.name, name); };
    if (std::count_if(columns.begin(), columns.end(), has_that_name) > 1)
        fail(ERRCODE_DUPLICATE_COLUMN, psprintf("the target would have two columns named \"%s\"", name),
             "Give surrogate_key another name.");
    target::number_rows(flow_);
    catalog::save(flow_.progress);
}

void Alteration::take_options(const Flow &wanted)
{
    const Vec<ColumnId> ceasing = overwritten_only_by(flow_, wanted);
    const Vec<ColumnId> beginning = overwritten_only_by(wanted, flow_);
    const target::Choice choice = changed_columns(flow_, wanted);
    const bool adds_surrogate_key = flow_.options.surrogate_key == nullptr && wanted.options.surrogate_key != nullptr;
    as_flow(flow_, [&] {
        keep_sequences(choice);
        if (!ceasing.empty())
            conform_rows(ceasing);
        flow_.options = wanted.options;
        for (FlowColumn &column : flow_.columns) {
            // The values of a column that is let go are still compared where they are known.
            if (choice.to_release.contains(column.id))
                continue;
            const FlowColumn &chosen = *wanted.column(column.id);
            column.tracked = chosen.tracked;
            column.overwrites = chosen.overwrites;
            column.ignores_nulls = chosen.ignores_nulls;
            column.unknown_value = chosen.unknown_value;
        }
        target::change_held_columns(flow_, offer_, choice);
        catalog::save(flow_.options);
        offer_ = source::open_source(flow_).offer();
        target::index_ledger_by_sequence(flow_);
        target::index_for_expiry(flow_);
        if (adds_surrogate_key)
            add_surrogate_key();
        if (!beginning.empty() && flow_.progress.loaded)
            conform_rows({});
    });
}

void Alteration::fill_current_rows(bool has_new_source)
{
    if (!flow_.progress.loaded)
        return;
    BatchRequest request;
    request.limit.only_if_different = true;
    request.limit.only_fills = !has_new_source;
    if (has_new_source || (flow_.has_takeover() && !awaits_extract(flow_)))
        apply_batch(flow_, request);
}

void Alteration::log_changes(Span<Argument> before, bool has_new_source) const
{
    const Vec<Argument> after = arguments_of(as_of_today(copy_of(flow_)));
    pg::Sql changes;
    pg::Separator comma;
    for (int i = 0; i < after.size(); i++) {
        // A new source may have the old one's name.
        if (!same_text(before[i].value, after[i].value) || (has_new_source && same_text(after[i].name, "source")))
            changes << comma() << after[i].name << " => " << (after[i].value != nullptr ? after[i].value : "DEFAULT");
    }
    if (*changes.text() != '\0')
        catalog::log_call(flow_.options.id, "alter", changes.text());
}

void Alteration::make()
{
    require_writable();
    const Vec<Argument> before = arguments_of(as_of_today(copy_of(flow_)));
    require_to_fit();
    decline_columns();

    const std::optional<Oid> source = given_.optional_relation("source");
    const bool has_new_source = source && *source != flow_.source();
    Vec<Leaving> leaving;
    if (has_new_source) {
        leaving = change_source(*source);
    } else {
        if (source && !is_whole_)
            confirm_source(flow_);
        follow_source();
    }

    Flow wanted = read_options(Stage::Rest);
    const bool reshapes = !has_new_source && changes_shape(wanted);
    const bool expects_otherwise = !same_text(print_expectations(wanted), print_expectations(flow_));
    if (reshapes) {
        require_read_committed(psprintf("change the columns of flow %s", flow_.name()));
        apply_pending(flow_);
    } else if (expects_otherwise && !has_new_source) {
        require_read_committed(psprintf("change the expectations of flow %s", flow_.name()));
        // The flow may have stopped at a row that the new ones let pass.
        attempt_on(flow_, [&] { apply_pending(flow_); });
    }
    if (reshapes || expects_otherwise) {
        follow_source();
        wanted = read_options(Stage::Rest);
    }
    take_options(wanted);
    if (has_new_source || reshapes)
        fill_current_rows(has_new_source);
    release_old_source(leaving);
    log_changes(before, has_new_source);
}

} // namespace

void alter_flow(Oid target, const pg::Arguments &given)
{
    Alteration(target, given, false).make();
}

void alter_to_match(Oid target, const pg::Arguments &given)
{
    Alteration(target, given, true).make();
}

} // namespace cdc::flow
