#include "source/filling.h"

namespace cdc::source {

Filling::Filling(Reading &reading, const Input &input, Version version)
    : reading_(reading), layout_(reading.layout),
      in_order_(layout_.offer.kind->is(SourceKind::InOrder) && !layout_.offer.kind->is(SourceKind::Whole)),
      sieve_(reading, input), sorter_(layout_, in_order_ ? EventSorter::Order::Arrival : EventSorter::Order::Sequence),
      values_(layout_.value_columns()), sequence_(layout_.sequence_columns())
{
    for (const FlowColumn *column : layout_.held) {
        due_.push(column->awaits_values() && column->takes_over_at <= version);
        setters_.push(due_.back() && !in_order_ ? make<scd::RowCopy>(layout_.sequence_columns()) : nullptr);
    }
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
    const scd::Columns sequence = layout_.sequence_columns();
    const scd::Row truncate = reading_.sink.last_truncate();
    bool is_first = true;
    bool is_live = false;
    bool found = false;
    while (const scd::Event *event = sorter_.next()) {
        const bool is_upsert = event->operation == scd::Operation::Upsert;
        if (in_order_ ? found || !is_upsert : !is_first && sequence.compare(event->sequence, sequence_.row()) == 0)
            continue;
        const bool is_removed = !is_upsert || (is_live && truncate && sequence.compare(sequence_.row(), truncate) < 0 &&
                                               sequence.compare(truncate, event->sequence) <= 0);
        is_live = is_live && (!is_removed || layout_.rules.deletes == Deletes::Ignore);
        if (is_upsert)
            take_upsert(*event, std::exchange(is_live, true));
        sequence_.assign(event->sequence);
        is_first = false;
        found = found || is_upsert;
    }
    return found;
}

void Filling::take_upsert(const scd::Event &event, bool inherits)
{
    const auto keeps = [&](int column) { return inherits && layout_.rules.keeps(column, event.values, event.omitted); };
    values_.assign_each([&](int column) { return keeps(column) ? values_.row() : event.values; });
    for (int i = 0; i < layout_.width(); i++) {
        if (setters_[i] != nullptr && !keeps(i))
            setters_[i]->assign(event.sequence);
    }
}

void Filling::finish()
{
    bool *filled = make_array<bool>(layout_.width());
    auto *set_at = make_array<scd::Row>(layout_.width());
    sorter_.for_each_key([&] {
        if (!choose_values())
            return;
        // In a column that the source has lost again, NULL means that the value is not known.
        for (int i = 0; i < layout_.width(); i++)
            filled[i] =
                due_[i] && !(values_.row().nulls[i] && (layout_.rules.columns[i].ignores_nulls ||
                                                        layout_.flow.options.update_list || !layout_.held[i]->live()));
        for (int i = 0; i < layout_.width(); i++)
            set_at[i] = setters_[i] != nullptr ? setters_[i]->row() : scd::Row{};
        reading_.events += reading_.sink.fill(values_.row(), filled, set_at) ? 1 : 0;
    });
}

} // namespace cdc::source
