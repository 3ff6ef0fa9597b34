#include "flow/column_options.h"

#include "model/condition.h"
#include "pg/json.h"
#include "pg/names.h"
#include "source/update_list.h"

namespace cdc::flow {
namespace {

FlowColumn &column_named(Draft &draft, const char *name)
{
    return *draft.flow.column(draft.offer->named(name)->id);
}

pg::ListArgument list_in(const Draft &draft, const char *name)
{
    return {draft.names(name), name};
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

bool is_update_list(const Flow &flow, const FlowColumn &column)
{
    return flow.options.update_list && flow.heir_of(*flow.options.update_list) == &column;
}

// The columns that the argument names. Each must be held, and no key.
Vec<ColumnId> read_value_columns(Draft &draft, const char *name)
{
    const Vec<pg::Column> live = draft.offer->live();
    Vec<ColumnId> ids;
    for (const int index : pg::read_columns(draft.names(name), name, live, draft.flow.source())) {
        const FlowColumn &column = column_named(draft, live[index].name);
        if (!column.held() || column.key_position)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("column \"%s\" in %s is %s", column.source_name, name,
                          column.held() ? "a key" : "not held by the target"),
                 "Name only columns that the target holds, other than keys.");
        ids.push(column.id);
    }
    return ids;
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

bool is_never_held(const Flow &flow, const FlowColumn &column)
{
    return is_batch_id_of(flow.source(), column.source_name) || is_update_list(flow, column);
}

void hold_by_choice(const Flow &flow, FlowColumn &column)
{
    column.target_name = column.source_name;
    column.tracked = flow.options.track_new_columns && !column.key_position && !column.sequence_position;
}

void set_held_columns(Draft &draft, const char *)
{
    Flow &flow = draft.flow;
    flow.options.all_columns = draft.names("columns") == nullptr;

    const Vec<pg::Column> live = draft.offer->live();
    const Vec<bool> chosen =
        pg::choose_columns(list_in(draft, "columns"), list_in(draft, "except_columns"), live, flow.source());
    for (int i = 0; i < live.size(); i++) {
        FlowColumn &column = column_named(draft, live[i].name);
        if (is_update_list(flow, column) && chosen[i] && !flow.options.all_columns)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("column \"%s\" cannot be both in columns and in columns_to_update", column.source_name),
                 "The target never holds the list of columns to update.");
        const bool is_left_out = flow.options.all_columns && is_never_held(flow, column);
        if (!column.key_position && (!chosen[i] || is_left_out)) {
            column.target_name = nullptr;
            column.tracked = column.overwrites = false;
        } else if (!column.held()) {
            hold_by_choice(flow, column);
        }
    }
}

void set_tracked_columns(Draft &draft, const char *)
{
    const pg::ListArgument only = list_in(draft, "track_history");
    Flow &flow = draft.flow;
    const bool tracks = flow.keeps_history() || flow.keeps_previous();
    flow.options.track_new_columns = tracks && only.text == nullptr;

    const Vec<pg::Column> live = draft.offer->live();
    const Vec<bool> chosen = pg::choose_columns(only, list_in(draft, "track_history_except"), live, flow.source());
    for (int i = 0; i < live.size(); i++) {
        FlowColumn &column = column_named(draft, live[i].name);
        const bool trackable = column.held() && !column.key_position && !column.overwrites;
        if (only.text != nullptr && chosen[i] && !trackable)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("column \"%s\" in track_history is %s", column.source_name,
                          column.overwrites ? "in overwrite_history too"
                          : column.held()   ? "a key"
                                            : "not held by the target"),
                 column.overwrites ? "An overwritten column starts no version. To have both, show it twice in a view."
                                   : "Only columns that the target holds, other than keys, can be tracked.");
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

void set_expectations(Draft &draft, const char *name)
{
    constexpr int most = 1000;
    const char *hint = R"(Give names and conditions, such as '{"has_email": "email IS NOT NULL"}'.)";
    Vec<const char *> names;
    Vec<const char *> conditions;
    const auto add = [&](const char *key, const JsonbValue &value) {
        if (names.size() == most)
            fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, psprintf("%s has more than %d conditions", name, most),
                 "Join some of them with AND.");
        const char *argument = psprintf("\"%.200s\" in %s", names.push(key), name);
        if (pg::string_of(value) == nullptr)
            fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s must be a condition in a JSON string", argument), hint);
        conditions.push(resolve_condition(pg::string_of(value), argument, draft.flow, *draft.offer));
    };
    if (const std::optional<Datum> given = draft.json(name); given && !pg::for_each_member(*given, add))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s must be a JSON object", name), hint);
    draft.flow.options.expectation_names = names;
    draft.flow.options.expectations = conditions;
}

void set_update_list(Draft &draft, const char *name)
{
    draft.flow.options.update_list.reset();
    const Vec<pg::Column> live = draft.offer->live();
    const Vec<int> named = pg::read_columns(draft.names(name), name, live, draft.flow.source());
    if (named.empty())
        return;
    const FlowColumn &column = column_named(draft, live[named[0]].name);
    if (named.size() > 1 || column.is_essential())
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s must be one column, which is no key or sequence", name),
             "Name the text[] column in which each event lists the columns that it sets.");
    source::require_list_type(column.source_name, live[named[0]].type);
    draft.flow.options.update_list = column.id;
}

void set_ignored_nulls(Draft &draft, const char *name)
{
    const Vec<ColumnId> named = read_value_columns(draft, name);
    if (!named.empty() && draft.flow.options.ignore_null_updates)
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("%s does not fit ignore_null_updates, which is for all columns", name),
             "Leave out one of the two.");
    for (FlowColumn *column : draft.flow.held_columns())
        column->ignores_nulls = column->live() ? named.contains(column->id) : column->ignores_nulls;
}

void set_overwritten_columns(Draft &draft, const char *name)
{
    const Vec<ColumnId> named = read_value_columns(draft, name);
    for (FlowColumn *column : draft.flow.held_columns()) {
        if (!column->live() || column->overwrites == named.contains(column->id))
            continue;
        column->overwrites = !column->overwrites;
        column->tracked = !column->overwrites && draft.flow.options.track_new_columns && !column->sequence_position;
    }
}

} // namespace cdc::flow
