#include "model/layout.h"

#include "model/route.h"
#include "pg/sql.h"

namespace cdc {
namespace {

// Keys must sort as the target's index does, so a held column has the target's collation.
pg::Type held_type(const Flow &flow, const FlowColumn &column)
{
    const std::optional<pg::Column> stored = pg::find_column(flow.target(), column.target_name);
    // The user may retype what is left of a lost column, in order to drop its type.
    if (stored && !column.live() && !get_typisdefined(column.type))
        return stored->type;

    pg::Type type = type_of(column);
    if (stored)
        type.collation = stored->type.collation;
    return type;
}

Vec<pg::Type> event_types(const Flow &flow, const Offer &offer, Span<FlowColumn *> held, Span<FlowColumn *> sequence)
{
    Vec<pg::Type> types;
    for (const FlowColumn *column : held)
        types.push(held_type(flow, *column));
    for (const FlowColumn *column : sequence)
        types.push(offer.find(column->id)->type);
    if (sequence.empty())
        types.push(pg::plain_type(TIMESTAMPTZOID));
    return types;
}

Vec<pg::Type> with_cause(Span<pg::Type> types)
{
    Vec<pg::Type> all;
    all.append(types);
    all.push(pg::plain_type(JSONBOID));
    return all;
}

scd::ColumnRule rule_of(const Layout &layout, const FlowColumn &column)
{
    const Pass pass = layout.pass;
    scd::ColumnRule rule{column.tracked, !column.live() && layout.offer.find(column.id)->lost_after < pass.through};
    rule.ignores_nulls = layout.flow.options.ignore_null_updates || column.ignores_nulls;
    rule.overwrites = column.overwrites && !column.awaits_values();
    const int predecessor =
        layout.held.index_if([&](const FlowColumn *other) { return other->successor == column.id; });
    if (predecessor < layout.width() && !column.takes_over_at)
        rule.predecessor = predecessor;
    if (!layout.flow.is_being_filled(column)) {
        if (column.awaits_values()) {
            rule.is_new = column.earlier_role == EarlierRole::New;
            rule.tracked = rule.is_new || column.earlier_role == EarlierRole::Tracked;
        }
        return rule;
    }
    // A successor is all that still tells its predecessor's changes apart, in pending events and in a feed's old ones.
    rule.is_new = !layout.flow.is_successor(column);
    rule.tracked = rule.tracked && !(pass.fills && (rule.is_new || pass.corrects));
    return rule;
}

scd::Rules rules_of(const Layout &layout)
{
    const FlowOptions &options = layout.flow.options;
    const bool in_order = layout.offer.kind->is(SourceKind::InOrder);
    scd::Rules rules;
    rules.type = static_cast<scd::Type>(options.scd_type.value_or(1));
    rules.deletes = options.deletes;
    // Columns that are no longer held count too, as the ledger cannot begin to keep every event later on.
    rules.inherits = options.ignore_null_updates || options.update_list ||
                     layout.flow.columns.find([](const FlowColumn &column) { return column.ignores_nulls; }) != nullptr;
    rules.first_start = layout.instant_from(options.first_valid_from);
    rules.history_from = layout.instant_from(layout.flow.progress.history_from);
    rules.retime = (in_order || layout.pass.corrects) && !layout.sequence.empty();
    rules.recall = scd::recall_for(rules, in_order, !layout.sequence.empty());
    rules.keeps_causes = options.context;
    rules.width = layout.width();
    rules.sequence_count = layout.types.size() - layout.width();

    Vec<scd::ColumnRule> columns;
    for (const FlowColumn *column : layout.held)
        columns.push(rule_of(layout, *column));
    rules.columns = columns.begin();

    Vec<int> held_sequence;
    for (FlowColumn *column : layout.sequence) {
        if (column->held())
            held_sequence.push(layout.held.index_of(column));
    }
    if (held_sequence.size() == layout.sequence.size())
        rules.held_sequence = held_sequence.begin();
    return rules;
}

scd::Row unknown_key_of(const Layout &layout)
{
    auto *values = make_array<Datum>(layout.width());
    for (const int key : layout.keys)
        values[key] = pg::from_text(layout.held[key]->unknown_value, layout.types[key]);
    return row_of(values, make_array<bool>(layout.width()));
}

} // namespace

Layout::Layout(const Flow &flow, const Offer &offer, Pass pass)
    : flow(flow), offer(offer), pass(pass), held(flow.held_columns()),
      sequence(flow.in_role(&FlowColumn::sequence_position)), types(event_types(flow, offer, held, sequence)),
      shape(flow, types), cells(with_cause(types))
{
    for (FlowColumn *column : flow.in_role(&FlowColumn::key_position)) {
        keys.push(held.index_of(column));
        key_printers_.push(pg::PlainPrinter(column->type));
    }
    rules = rules_of(*this);
    if (flow.options.has_unknown_member)
        unknown_key_ = unknown_key_of(*this);
    open_end = instant_from(flow.options.open_end);
}

std::optional<Datum> Layout::instant_from(const char *text) const
{
    return text != nullptr ? std::optional(pg::from_text(text, instant_type())) : std::nullopt;
}

int Layout::compare_keys(scd::Row a, scd::Row b) const
{
    for (const int key : keys) {
        if (const int order = cells.compare(key, a.values[key], b.values[key]); order != 0)
            return order;
    }
    return 0;
}

const char *Layout::describe_key(scd::Row values) const
{
    return describe_key(values, [&](int key, Datum value) { return pg::to_text(value, types[keys[key]].oid); });
}

const char *describe_period(Datum from, std::optional<Datum> to, pg::Type instant)
{
    return psprintf("from %s to %s", pg::to_text(from, instant.oid),
                    to ? pg::to_text(*to, instant.oid) : "the open end");
}

const char *Layout::describe_row(const scd::TargetRow &row) const
{
    const char *key = describe_key(row.values);
    return flow.keeps_history() ? psprintf("%s %s", key, describe_period(row.from, row.to, instant_type())) : key;
}

const char *Layout::describe_key_in_error(scd::Row values) const
{
    return describe_key(values, [&](int key, Datum value) { return key_printers_[key].print(value); });
}

const char *Layout::describe_key(scd::Row values, Callback<const char *(int, Datum)> print) const
{
    Vec<const char *> names;
    pg::Sql text;
    pg::Separator comma;
    for (int i = 0; i < keys.size(); i++) {
        names.push(held[keys[i]]->source_name);
        text << comma() << (values.nulls[keys[i]] ? "NULL" : print(i, values.values[keys[i]]));
    }
    return psprintf("(%s)=(%s)", pg::name_list(names), text.text());
}

} // namespace cdc
