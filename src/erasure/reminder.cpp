#include "erasure/reminder.h"

#include "model/lateness.h"
#include "pg/json.h"

namespace cdc::erasure {
namespace {

// As Sink::for_each_erasure gives them.
NullableDatum replacements_for(const Flow &flow, const Subject &subject, const Identity &identity)
{
    pg::JsonBuilder json;
    for (const FlowColumn &column : flow.columns) {
        const Replacement *replacement = column.live() ? subject.replacement_of(column.source_name) : nullptr;
        if (replacement != nullptr && (replacement->is_computed || identity.is_joined())) {
            pg::JsonBuilder wrapped;
            wrapped.add_string(unless_current, replacement->text);
            json.add(column.source_name, *pg::as_json_value(wrapped.finish()));
        } else if (replacement != nullptr) {
            json.add_string(column.source_name, replacement->text);
        }
    }
    return {json.finish(), !subject.replaces};
}

Criterion criterion_for(const Layout &layout, int sequence_count)
{
    Vec<Names> columns;
    Vec<pg::Type> types;
    for (const int key : layout.keys) {
        columns.push(Vec<const char *>{layout.held[key]->source_name});
        types.push(layout.types[key]);
    }
    for (int i = 0; i < sequence_count; i++) {
        columns.push(Vec<const char *>{layout.sequence[i]->source_name});
        types.push(layout.types[layout.width() + i]);
    }
    return {columns, make<ValueSet>(types)};
}

// What follows the key in its greatest row that is not after the instant, or null.
const Datum *last_of(ValueSet &rows, Span<Datum> key, std::optional<Datum> instant)
{
    Vec<Datum> limit;
    limit.append(key);
    if (instant)
        limit.push(*instant);
    const Datum *row = rows.last_through(limit, key.size());
    return row != nullptr ? row + key.size() : nullptr;
}

} // namespace

Reminder::Reminder(const Layout &layout)
    : wanted_{criterion_for(layout, 1), criterion_for(layout, layout.sequence.size())},
      present_(present_instant(layout, GetCurrentTimestamp()))
{
}

target::OldEvents Reminder::old_events_of(const Layout &layout, Span<Datum> key, scd::Row applied) const
{
    // Events before the cut-off are too late, but would not be after a reset.
    target::OldEvents old{applied, known_from(layout), std::nullopt};
    if (const Datum *instant = last_of(*wanted_[instants].values, key, std::nullopt))
        old.rejected_through = *instant;
    if (!present_)
        return old;
    if (const Datum *instant = last_of(*wanted_[instants].values, key, present_))
        old.before = later_of(layout, old.before, *instant);
    if (const Datum *sequence = last_of(*wanted_[sequences].values, key, present_)) {
        const scd::Row rejected = row_of(sequence, make_array<bool>(layout.sequence.size()));
        old.latest = !applied || layout.sequence_columns().compare(rejected, applied) > 0 ? rejected : applied;
    }
    return old;
}

void Reminder::write(Flow &flow, source::Reading &reading, const Subject &subject, const Identity &identity,
                     bool has_rejects) const
{
    const Layout &layout = reading.layout;
    target::NewlyErased erased(flow, layout);
    const NullableDatum replacements = replacements_for(flow, subject, identity);
    auto *values = make_array<Datum>(layout.width());
    const scd::Row row = row_of(values, make_array<bool>(layout.width()));
    ValueSet &keys = *(subject.replaces ? identity.criterion() : identity.whole_keys()).values;
    // A flow that cannot be searched has none, nor their columns.
    if (keys.rows().empty())
        return;
    Vec<int> positions;
    Vec<pg::Type> types;
    for (const int column : layout.keys) {
        positions.push(identity.names().index_if(
            [&](const char *name) { return same_text(name, layout.held[column]->source_name); }));
        types.push(layout.types[column]);
    }
    for_each_converted(keys, positions, types, [&](Span<Datum> key) {
        for (int i = 0; i < key.size(); i++)
            values[layout.keys[i]] = key[i];
        const target::OldEvents old = old_events_of(layout, key, reading.sink.latest_sequence(row));
        if (old.latest || old.before || has_rejects)
            erased.add(row, old, replacements);
    });
    erased.write();
}

} // namespace cdc::erasure
