#include "source/event_sorter.h"
#include "model/event_row.h"

namespace cdc::source {
namespace {

// An event, its arrival, and the source's own.
Vec<pg::Type> row_types(const Layout &layout, const Vec<pg::Type> &extra)
{
    Vec<pg::Type> types = event_row_types(layout);
    types.push(pg::plain_type(INT8OID));
    types.append(extra);
    return types;
}

Vec<int> sort_columns(const Layout &layout, EventSorter::Order order, int arrival_column)
{
    Vec<int> columns;
    columns.append(layout.keys);
    for (int i = layout.width(); order == EventSorter::Order::Sequence && i < layout.types.size(); i++)
        columns.push(i);
    columns.push(arrival_column);
    return columns;
}

} // namespace

EventSorter::EventSorter(const Layout &layout, Order order, const Vec<pg::Type> &extra)
    : layout_(layout), order_(order), arrival_column_(event_row_types(layout).size()),
      sorter_(row_types(layout_, extra), sort_columns(layout_, order, arrival_column_)), key_(layout.value_columns())
{
}

TupleTableSlot *EventSorter::begin(const scd::Event &event, int64 arrival)
{
    Assert(!started_);
    TupleTableSlot *row = sorter_.begin();
    put_event(layout_, event, row);
    pg::set_value(row, arrival_column_, Int64GetDatum(order_ == Order::Sequence ? -arrival : arrival));
    return row;
}

TupleTableSlot *EventSorter::peek()
{
    if (std::exchange(advance_due_, false)) {
        head_ = sorter_.next();
        head_has_key_ = head_ != nullptr && started_ &&
                        layout_.compare_keys(row_of(head_->tts_values, head_->tts_isnull), key()) == 0;
    }
    return head_has_key_ ? head_ : nullptr;
}

scd::Event EventSorter::event_of(TupleTableSlot *row) const
{
    scd::Event event = event_in(layout_, row);
    event.observed = observed_;
    event.yields = order_ == Order::Sequence && -DatumGetInt64(row->tts_values[arrival_column_]) < long_ago(0) / 2;
    return event;
}

const scd::Event *EventSorter::next()
{
    TupleTableSlot *row = peek();
    if (row == nullptr)
        return nullptr;
    event_ = event_of(row);
    pop();
    return &event_;
}

void EventSorter::for_each_key(Sink &sink, Action visit)
{
    const auto preview = [&](Span<TupleTableSlot *> rows) { sink.expect(rows, layout_.keys); };
    sorter_.read_ahead(preview);
    for_each_key(visit);
}

void EventSorter::for_each_key(Action visit)
{
    MemoryContext scratch = new_context();
    for (peek(); head_ != nullptr;) {
        layout_.copy_key(row_of(head_->tts_values, head_->tts_isnull), key_);
        started_ = head_has_key_ = true;
        per_row(scratch, visit);
        while (peek() != nullptr)
            pop();
    }
    MemoryContextDelete(scratch);
    sorter_.close();
}

} // namespace cdc::source
