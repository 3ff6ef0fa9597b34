#include "pg/sorter.h"

namespace cdc::pg {

Sorter::Sorter(const Vec<Type> &types, const Vec<int> &by)
    : input_(make_slot(make_descriptor(types))),
      output_(MakeSingleTupleTableSlot(input_->tts_tupleDescriptor, &TTSOpsMinimalTuple))
{
    Vec<AttrNumber> columns;
    Vec<Oid> operators;
    Vec<Oid> collations;
    for (const int position : by) {
        columns.push(static_cast<AttrNumber>(position + 1));
        operators.push(less_than_operator(types[position].oid));
        collations.push(types[position].collation);
    }
    sort_ = tuplesort_begin_heap(input_->tts_tupleDescriptor, by.size(), columns.begin(), operators.begin(),
                                 collations.begin(), make_array<bool>(by.size()), work_mem, nullptr, 0);
}

TupleTableSlot *Sorter::begin()
{
    begin_row(input_);
    return input_;
}

void Sorter::add()
{
    Assert(!sorted_);
    tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
}

TupleTableSlot *Sorter::next()
{
    CHECK_FOR_INTERRUPTS();
    if (!std::exchange(sorted_, true))
        tuplesort_performsort(sort_);
    if (!tuplesort_gettupleslot(sort_, true, false, output_, nullptr))
        return nullptr;
    slot_getallattrs(output_);
    return output_;
}

void Sorter::close()
{
    ExecClearTuple(output_);
    tuplesort_end(sort_);
}

} // namespace cdc::pg
