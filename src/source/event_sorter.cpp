#include "source/event_sorter.h"

namespace cdc::source {
namespace {

// An event's columns, its operation, its arrival, and the source's own.
Vec<pg::Type> row_types(const Layout &layout, const Vec<pg::Type> &extra)
{
    Vec<pg::Type> types;
    types.append(layout.types);
    types.push(pg::plain_type(CHAROID));
    types.push(pg::plain_type(INT8OID));
    types.append(extra);
    return types;
}

Vec<int> sort_columns(const Layout &layout, EventSorter::Order order)
{
    Vec<int> columns;
    for (const int key : layout.keys)
        columns.push(key);
    for (int i = layout.width(); order == EventSorter::Order::Sequence && i < layout.types.size(); i++)
        columns.push(i);
    columns.push(layout.types.size() + 1);
    return columns;
}

} // namespace

void copy_key(const Layout &layout, scd::Row from, scd::RowCopy &to)
{
    to.assign_each([&](int column) { return layout.held[column]->key_position ? from : scd::Row{}; });
}

EventSorter::EventSorter(const Layout &layout, Order order, const Vec<pg::Type> &extra)
    : layout_(layout), order_(order), sorter_(row_types(layout_, extra), sort_columns(layout_, order)),
      key_(layout.value_columns())
{
}

TupleTableSlot *EventSorter::begin(const scd::Event &event, int64 arrival)
{
    Assert(!started_);
    const int width = layout_.width();
    TupleTableSlot *row = sorter_.begin();
    if (event.operation == scd::Operation::Vanish || event.operation == scd::Operation::Touch) {
        for (const int key : layout_.keys)
            pg::set_value(row, key, event.values.values[key]);
    } else {
        std::copy_n(event.values.values, width, row->tts_values);
        std::copy_n(event.values.nulls, width, row->tts_isnull);
    }
    for (int i = 0; event.sequence && i < layout_.rules.sequence_count; i++)
        pg::set_value(row, width + i, event.sequence.values[i], event.sequence.nulls[i]);
    pg::set_value(row, layout_.types.size(), CharGetDatum(static_cast<char>(event.operation)));
    pg::set_value(row, layout_.types.size() + 1, Int64GetDatum(order_ == Order::Sequence ? -arrival : arrival));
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
    return {static_cast<scd::Operation>(DatumGetChar(row->tts_values[layout_.types.size()])),
            row_of(row->tts_values, row->tts_isnull), row_of(row->tts_values, row->tts_isnull, layout_.width()),
            observed_};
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

void EventSorter::for_each_key(Action visit)
{
    MemoryContext scratch = new_context();
    for (peek(); head_ != nullptr;) {
        copy_key(layout_, row_of(head_->tts_values, head_->tts_isnull), key_);
        started_ = head_has_key_ = true;
        per_row(scratch, visit);
        while (peek() != nullptr)
            pop();
    }
    MemoryContextDelete(scratch);
    sorter_.close();
}

} // namespace cdc::source
