#include "source/unordered.h"

#include "model/lateness.h"

namespace cdc::source {
namespace {

// Keeps the columns that a view has gained out of the events from before each key's current version.
class CurrentFilling final : public scd::KeyEvents {
public:
    CurrentFilling(const Layout &layout, Sink &sink, scd::KeyEvents &events)
        : layout_(layout), events_(events), rows_(sink.live_rows()), row_(rows_ != nullptr ? rows_->next() : nullptr),
          nulls_(make_array<bool>(layout.width()))
    {
    }

    // Keys come in order.
    scd::KeyEvents &at(scd::Row key)
    {
        while (row_ != nullptr && layout_.compare_keys(row_->values, key) < 0)
            row_ = rows_->next();
        is_live_ = row_ != nullptr && layout_.compare_keys(row_->values, key) == 0;
        return *this;
    }

    const scd::Event *next() override
    {
        const scd::Event *event = events_.next();
        if (event == nullptr || (is_live_ && layout_.compare_instants(event->sequence.values[0], row_->from) >= 0))
            return event;
        for (int i = 0; i < layout_.width(); i++)
            nulls_[i] = event->values.nulls[i] || layout_.rules.columns[i].is_new;
        event_ = *event;
        event_.values.nulls = nulls_;
        return &event_;
    }

    void close()
    {
        if (rows_ != nullptr)
            rows_->close();
    }

private:
    const Layout &layout_;
    scd::KeyEvents &events_;
    LiveRows *rows_;
    const scd::TargetRow *row_;
    bool is_live_ = false;
    bool *nulls_;
    scd::Event event_;
};

} // namespace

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
    std::optional<CurrentFilling> filling;
    const scd::ColumnRule *rules = layout_.rules.columns;
    if (layout_.pass.fills && layout_.flow.keeps_history() &&
        std::any_of(rules, rules + layout_.width(), [](scd::ColumnRule rule) { return rule.is_new; }))
        filling.emplace(layout_, reading_.sink, sorter_);
    sorter_.for_each_key([&] { reading_.sink.take(sorter_.key(), filling ? filling->at(sorter_.key()) : sorter_); });
    if (filling)
        filling->close();
}

} // namespace cdc::source
