#include "source/unordered.h"

#include "model/lateness.h"
#include "source/against_current.h"
#include "source/rereading.h"

namespace cdc::source {

UnorderedEvents::UnorderedEvents(Reading &reading, const Input &input)
    : reading_(reading), layout_(reading.layout), sieve_(reading, input),
      sorter_(layout_, EventSorter::Order::Sequence),
      is_rereading_(layout_.flow.progress.owed == Owed::Matching && layout_.offer.kind->is(SourceKind::OrderBy)),
      truncate_(layout_.sequence_columns())
{
    if (!is_rereading_)
        sieve_.refuse_before(earliest_allowed(layout_));
}

void UnorderedEvents::skip_bad_rows()
{
    rejecting_ = false;
    is_rereading_ = layout_.flow.must_reread();
    if (is_rereading_)
        sieve_.refuse_before(std::nullopt);
}

bool UnorderedEvents::add(TupleTableSlot *row, int64 arrival, const char *fault)
{
    reading_.events++;
    if (rejecting_)
        reading_.rejects.note_arrival([&] { return sieve_.tie_of(row); });
    const Verdict verdict = fault != nullptr ? sieve_.condemn(row, fault) : sieve_.judge(row, 0);
    if (verdict != Verdict::Bad)
        take(verdict, arrival);
    else if (rejecting_)
        sieve_.reject(row);
    else
        skipped_++;
    return verdict != Verdict::Erased;
}

const char *UnorderedEvents::retry(TupleTableSlot *row, int64 arrival)
{
    const Verdict verdict = sieve_.judge(row, 0);
    if (verdict == Verdict::Bad)
        return sieve_.fault();
    take(verdict, arrival);
    return nullptr;
}

void UnorderedEvents::take(Verdict verdict, int64 arrival)
{
    if (verdict == Verdict::Erased)
        return;
    const scd::Event &event = sieve_.event();
    reading_.newest.note(event);
    if (verdict == Verdict::Event) {
        sorter_.add(event, arrival);
    } else if (is_rereading_ && is_pruned(event.sequence.values[0])) {
        skipped_++;
    } else if (layout_.rules.deletes != Deletes::Ignore && reading_.sink.add_truncate(event.sequence)) {
        // Keys are folded again from the first new truncate on, or at the last one if only the last event counts.
        const int wanted = layout_.rules.recall == scd::Recall::LastInstant ? 1 : -1;
        const scd::Columns sequence = layout_.sequence_columns();
        if (!std::exchange(has_truncate_, true) || sequence.compare(event.sequence, truncate_.row()) * wanted > 0)
            truncate_.assign(event.sequence);
    }
}

bool UnorderedEvents::is_pruned(scd::Value instant) const
{
    const std::optional<Datum> start = known_from(layout_);
    return start && layout_.compare_instants(instant, *start) < 0;
}

void UnorderedEvents::touch_truncated_keys()
{
    // As the earliest arrival, a touch hides no event that ties with it.
    reading_.sink.for_each_key_from(truncate_.first(), [&](scd::Row key) {
        sorter_.add({scd::Operation::Touch, key, truncate_.row(), std::nullopt}, EventSorter::long_ago(-1));
    });
}

void UnorderedEvents::fold()
{
    if (has_truncate_)
        touch_truncated_keys();
    std::optional<AgainstCurrent> checked;
    if (AgainstCurrent::is_needed(layout_))
        checked.emplace(layout_, reading_.sink, sorter_);
    std::optional<Rereading> reread;
    if (is_rereading_)
        reread.emplace(layout_, reading_.sink);
    sorter_.for_each_key(reading_.sink, [&] {
        scd::KeyEvents &events = checked ? checked->at(sorter_.key()) : sorter_;
        reading_.sink.take(sorter_.key(), reread ? reread->at(sorter_.key(), events) : events);
    });
    if (checked)
        checked->close();
    if (reread)
        skipped_ += reread->passed_over();
}

} // namespace cdc::source
