#include "capture/survivors.h"

namespace cdc::capture {

Survivors::Survivors(TupleDesc shape, Span<int> positions)
    : positions_(positions), slot_(MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple))
{
}

void Survivors::add(TupleTableSlot *row)
{
    in_context(context_, [&] { rows_.push(ExecCopySlotMinimalTuple(row)); });
}

bool Survivors::remove(TupleTableSlot *row)
{
    for (int i = 0; i < rows_.size(); i++) {
        CHECK_FOR_INTERRUPTS();
        if (pg::identical_at(load(i), row, positions_)) {
            pfree(rows_[i]);
            std::copy(rows_.begin() + i + 1, rows_.end(), rows_.begin() + i);
            rows_.pop();
            return true;
        }
    }
    return false;
}

void Survivors::clear()
{
    for (MinimalTuple row : rows_)
        pfree(row);
    rows_.clear();
}

TupleTableSlot *Survivors::last()
{
    return load(rows_.size() - 1);
}

TupleTableSlot *Survivors::load(int index)
{
    slot_getallattrs(ExecStoreMinimalTuple(rows_[index], slot_, false));
    return slot_;
}

} // namespace cdc::capture
