#include "source/unordered.h"

#include "model/lateness.h"
#include "source/against_current.h"

namespace cdc::source {

UnorderedEvents::UnorderedEvents(Reading &reading, const Input &input)
    : reading_(reading), layout_(reading.layout), sieve_(reading, input),
      sorter_(layout_, EventSorter::Order::Sequence), truncate_(layout_.sequence_columns())
{
    sieve_.refuse_before(earliest_allowed(layout_));
}

void UnorderedEvents::add(TupleTableSlot *row, int64 arrival, const char *fault)
{
    reading_.events++;
    const Verdict verdict = fault != nullptr ? sieve_.condemn(row, fault) : sieve_.judge(row, 0);
    const scd::Event &event = sieve_.event();
    if (verdict == Verdict::Bad) {
        if (rejecting_)
            sieve_.reject(row);
        else
            skipped_++;
        return;
    }

    reading_.newest.note(event);
    if (verdict == Verdict::Event) {
        sorter_.add(event, arrival);
    } else if (layout_.rules.deletes != Deletes::Ignore && reading_.sink.add_truncate(event.sequence)) {
        // Keys are folded again from the first new truncate on, or at the last one if only the last event counts.
        const int wanted = layout_.rules.recall == scd::Recall::LastInstant ? 1 : -1;
        const scd::Columns sequence = layout_.sequence_columns();
        if (!std::exchange(has_truncate_, true) || sequence.compare(event.sequence, truncate_.row()) * wanted > 0)
            truncate_.assign(event.sequence);
    }
}

void UnorderedEvents::touch_truncated_keys()
{
    // As the earliest arrival, a touch hides no event that ties with it.
    reading_.sink.for_each_key_from(truncate_.first(), [&](scd::Row key) {
        sorter_.add({scd::Operation::Touch, key, truncate_.row(), std::nullopt}, -1);
    });
}

void UnorderedEvents::fold()
{
    if (has_truncate_)
        touch_truncated_keys();
    std::optional<AgainstCurrent> checked;
    if (AgainstCurrent::is_needed(layout_))
        checked.emplace(layout_, reading_.sink, sorter_);
    sorter_.for_each_key([&] { reading_.sink.take(sorter_.key(), checked ? checked->at(sorter_.key()) : sorter_); });
    if (checked)
        checked->close();
}

} // namespace cdc::source
