// Sorts a batch's events, and gives them back one key at a time.
#pragma once

#include "model/sink.h"
#include "pg/sorter.h"

namespace cdc::source {

class EventSorter final : public scd::KeyEvents {
public:
    // Each is the order that the fold expects: see scd::KeyEvents.
    enum class Order { Sequence, Arrival };

    // A source may add columns of its own, from extra_start() on.
    EventSorter(const Layout &layout, Order order, const Vec<pg::Type> &extra = {});

    void add(const scd::Event &event, int64 arrival)
    {
        begin(event, arrival);
        commit();
    }
    // The same in two steps, with the row in between. The event's sequence may be empty.
    TupleTableSlot *begin(const scd::Event &event, int64 arrival);
    void commit() { sorter_.add(); }
    TupleDesc shape() const { return sorter_.shape(); }
    int extra_start() const { return arrival_column_ + 1; }

    // What becomes Event::observed.
    void set_observed(std::optional<Datum> instant) { observed_ = instant; }
    // By sequence: an arrival that is earlier than all others, stored events included. See Event::yields.
    static constexpr int64 long_ago(int64 arrival) { return PG_INT64_MIN / 2 + arrival; }

    void for_each_key(Action visit);
    // The same, for a visit that looks the key up in the sink.
    void for_each_key(Sink &sink, Action visit);
    // Only the keys are set.
    scd::Row key() const { return key_.row(); }

    const scd::Event *next() override;
    // The present key's next row, or null.
    TupleTableSlot *peek();
    void pop() { advance_due_ = true; }
    scd::Event event_of(TupleTableSlot *row) const;

private:
    const Layout &layout_;
    Order order_;
    int arrival_column_;
    pg::Sorter sorter_;
    std::optional<Datum> observed_;

    TupleTableSlot *head_ = nullptr;
    bool advance_due_ = true;
    bool head_has_key_ = false;
    bool started_ = false;
    scd::RowCopy key_;
    scd::Event event_;
};

} // namespace cdc::source
