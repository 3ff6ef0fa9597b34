#include "flow/column_options.h"

#include "model/condition.h"
#include "pg/names.h"

namespace cdc::flow {
namespace {

FlowColumn &column_named(Draft &draft, const char *name)
{
    return *draft.flow.column(draft.offer->named(name)->id);
}

void assign_role(Draft &draft, const char *text, const char *argument, std::optional<int32> FlowColumn::*role)
{
    const Vec<pg::Column> live = draft.offer->live();
    for (FlowColumn &column : draft.flow.columns)
        (column.*role).reset();
    int32 position = 0;
    for (const int index : pg::read_columns(text, argument, live, draft.flow.source())) {
        const pg::Column &column = live[index];
        if (!OidIsValid(pg::less_than_operator(column.type.oid)))
            fail(ERRCODE_DATATYPE_MISMATCH,
                 psprintf("column \"%s\" in %s has type %s, which cannot be sorted", column.name, argument,
                          pg::type_name(column.type)),
                 "Choose columns whose types have a B-tree operator class.");
        column_named(draft, column.name).*role = position++;
    }
}

const char *default_keys(Oid source)
{
    const Vec<const char *> key = pg::primary_key_of(source);
    if (key.empty())
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("%s has no primary key, so keys must be given", pg::qualified_name(source)),
             "Name the business key, such as keys => 'id'.");
    return pg::name_list(key);
}

void require_room_in_index(const Flow &flow)
{
    const Vec<FlowColumn *> keys = flow.in_role(&FlowColumn::key_position);
    // The ledger's index has one more.
    if (keys.size() + std::max(1, flow.in_role(&FlowColumn::sequence_position).size()) >= INDEX_MAX_KEYS)
        fail(ERRCODE_TOO_MANY_COLUMNS, psprintf("keys and sequence_by may have %d columns in all", INDEX_MAX_KEYS - 1),
             "Use fewer.");
}

void require_time_for_deletes(const Flow &flow, const SourceKind &kind)
{
    const Vec<FlowColumn *> sequence = flow.in_role(&FlowColumn::sequence_position);
    if (kind.is(SourceKind::InOrder) && !sequence.empty() && flow.options.deletes != Deletes::Ignore &&
        !pg::is_date_or_time(sequence[0]->type))
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf("sequence_by column \"%s\" must be a date or timestamp for source_kind '%s'",
                      sequence[0]->source_name, flow.options.source_kind),
             "A row that vanishes is deleted at that time. Use another column, or deletes => 'ignore'.");
}

const char *read_condition(const Draft &draft, const char *name)
{
    const char *text = draft.text_unless_reset(name);
    return text != nullptr ? resolve_condition(text, name, draft.flow, *draft.offer) : nullptr;
}

} // namespace

void set_keys(Draft &draft, const char *name)
{
    const char *text = draft.given.optional_string(name);
    assign_role(draft, text != nullptr ? text : default_keys(draft.flow.source()), name, &FlowColumn::key_position);
}

void set_order(Draft &draft, const char *name)
{
    assign_role(draft, draft.given.optional_string(name), name, &FlowColumn::order_position);
}

void set_sequence(Draft &draft, const char *name)
{
    const SourceKind &kind = *draft.offer->kind;
    assign_role(draft, draft.given.optional_string(name), name, &FlowColumn::sequence_position);
    for (FlowColumn &column : draft.flow.columns) {
        if (kind.is(SourceKind::OrderBy) && draft.given.is_null("order_by"))
            column.order_position = column.sequence_position;
        else if (kind.is(SourceKind::OrderBy) && draft.given.is_null(name))
            column.sequence_position = column.order_position;
    }
    require_room_in_index(draft.flow);
    require_time_for_deletes(draft.flow, kind);
}

void hold_by_choice(const Flow &flow, FlowColumn &column)
{
    column.target_name = column.source_name;
    column.tracked = flow.options.track_new_columns && !column.key_position && !column.sequence_position;
}

void set_held_columns(Draft &draft, const char *)
{
    const auto list = [&](const char *name) { return pg::ListArgument{draft.names(name), name}; };
    Flow &flow = draft.flow;
    flow.options.all_columns = draft.names("columns") == nullptr;

    const Vec<pg::Column> live = draft.offer->live();
    const Vec<bool> chosen = pg::choose_columns(list("columns"), list("except_columns"), live, flow.source());
    for (int i = 0; i < live.size(); i++) {
        FlowColumn &column = column_named(draft, live[i].name);
        const bool is_left_out = flow.options.all_columns && is_batch_id_of(flow.source(), column.source_name);
        if (!column.key_position && (!chosen[i] || is_left_out)) {
            column.target_name = nullptr;
            column.tracked = false;
        } else if (!column.held()) {
            hold_by_choice(flow, column);
        }
    }
}

void set_tracked_columns(Draft &draft, const char *)
{
    const auto list = [&](const char *name) { return pg::ListArgument{draft.names(name), name}; };
    const pg::ListArgument only = list("track_history");
    Flow &flow = draft.flow;
    const bool tracks = flow.keeps_history() || flow.keeps_previous();
    flow.options.track_new_columns = tracks && only.text == nullptr;

    const Vec<pg::Column> live = draft.offer->live();
    const Vec<bool> chosen = pg::choose_columns(only, list("track_history_except"), live, flow.source());
    for (int i = 0; i < live.size(); i++) {
        FlowColumn &column = column_named(draft, live[i].name);
        const bool trackable = column.held() && !column.key_position;
        if (only.text != nullptr && chosen[i] && !trackable)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("column \"%s\" in track_history is %s", column.source_name,
                          column.held() ? "a key" : "not held by the target"),
                 "Only columns that the target holds, other than keys, can be tracked.");
        column.tracked = tracks && trackable && chosen[i] && (only.text != nullptr || !column.sequence_position);
    }
}

void set_delete_condition(Draft &draft, const char *name)
{
    draft.flow.options.delete_condition = read_condition(draft, name);
}

void set_truncate_condition(Draft &draft, const char *name)
{
    draft.flow.options.truncate_condition = read_condition(draft, name);
}

} // namespace cdc::flow
