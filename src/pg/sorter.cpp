#include "pg/sorter.h"

namespace cdc::pg {
namespace {

constexpr int most_rows_ahead = 128;
constexpr Size most_bytes_ahead = 256 * 1024;

} // namespace

Sorter::Sorter(const Vec<Type> &types, const Vec<int> &by, Reading reading) : input_(make_slot(make_descriptor(types)))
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
                                 collations.begin(), make_array<bool>(by.size()), work_mem, nullptr,
                                 reading == Reading::Repeated ? sort_for_random_access : 0);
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

void Sorter::read_rows()
{
    if (!std::exchange(sorted_, true))
        tuplesort_performsort(sort_);
    next_ = count_ = 0;
    const int most = preview_ ? most_rows_ahead : 1;
    in_context(context_, [&] {
        for (Size bytes = 0; count_ < most && bytes < most_bytes_ahead; count_++) {
            if (count_ == output_.size())
                output_.push(MakeSingleTupleTableSlot(shape(), &TTSOpsMinimalTuple));
            TupleTableSlot *row = output_[count_];
            if (!tuplesort_gettupleslot(sort_, true, preview_.has_value(), row, nullptr))
                break;
            slot_getallattrs(row);
            bytes += reinterpret_cast<MinimalTupleTableSlot *>(row)->mintuple->t_len;
        }
    });
    for (int i = count_; i < output_.size(); i++)
        ExecClearTuple(output_[i]);
    if (preview_ && count_ > 0)
        (*preview_)({output_.begin(), count_});
}

TupleTableSlot *Sorter::next()
{
    CHECK_FOR_INTERRUPTS();
    if (next_ == count_)
        read_rows();
    return next_ < count_ ? output_[next_++] : nullptr;
}

void Sorter::close()
{
    for (TupleTableSlot *row : output_)
        ExecClearTuple(row);
    tuplesort_end(sort_);
}

} // namespace cdc::pg
