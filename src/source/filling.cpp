#include "source/filling.h"

namespace cdc::source {

Filling::Filling(Reading &reading, const Input &input, Version version)
    : reading_(reading), layout_(reading.layout),
      in_order_(layout_.offer.kind->is(SourceKind::InOrder) && !layout_.offer.kind->is(SourceKind::Whole)),
      sieve_(reading, input), sorter_(layout_, in_order_ ? EventSorter::Order::Arrival : EventSorter::Order::Sequence),
      values_(layout_.value_columns()), sequence_(layout_.sequence_columns())
{
    for (const FlowColumn *column : layout_.held)
        due_.push(column->awaits_values() && column->takes_over_at <= version);
    if (const char *newest = layout_.flow.progress.newest; newest != nullptr && !in_order_)
        newest_ = pg::from_text(newest, layout_.instant_type());
}

void Filling::add(TupleTableSlot *row)
{
    if (sieve_.judge(row, 0) == Verdict::Event &&
        !(newest_ && layout_.compare_instants(sieve_.event().sequence.values[0], *newest_) > 0))
        sorter_.add(sieve_.event(), ++arrival_);
}

// For the sorter's present key. Returns whether it has any.
bool Filling::choose_values()
{
    bool found = false;
    while (const scd::Event *event = sorter_.next()) {
        const bool is_superseded =
            found && (in_order_ || layout_.sequence_columns().compare(event->sequence, sequence_.row()) == 0);
        if (event->operation != scd::Operation::Upsert || is_superseded)
            continue;
        values_.assign_each([&](int column) {
            return found && layout_.rules.keeps(column, event->values, event->omitted) ? values_.row() : event->values;
        });
        sequence_.assign(event->sequence);
        found = true;
    }
    return found;
}

void Filling::finish()
{
    bool *filled = make_array<bool>(layout_.width());
    sorter_.for_each_key([&] {
        if (!choose_values())
            return;
        // In a column that the source has lost again, NULL means that the value is not known.
        for (int i = 0; i < layout_.width(); i++)
            filled[i] =
                due_[i] && !(values_.row().nulls[i] && (layout_.rules.columns[i].ignores_nulls ||
                                                        layout_.flow.options.update_list || !layout_.held[i]->live()));
        reading_.events += reading_.sink.fill(values_.row(), filled) ? 1 : 0;
    });
}

} // namespace cdc::source
