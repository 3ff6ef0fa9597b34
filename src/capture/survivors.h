// Which of one key's rows are left after a series of changes.
//
// Taking the last change is wrong under a deferrable key: when a statement swaps two keys, a key gains its new row
// before it loses its old one. So each removal is matched with the row that it removed.
#pragma once

#include "pg/relation.h"

namespace cdc::capture {

class Survivors {
public:
    // Rows are told apart by the columns at these positions.
    Survivors(TupleDesc shape, Span<int> positions);

    void add(TupleTableSlot *row);
    // Returns false if the row was there before the series.
    bool remove(TupleTableSlot *row);
    void clear();

    int count() const { return rows_.size(); }
    bool empty() const { return rows_.empty(); }
    // Valid until the next call.
    TupleTableSlot *last();

private:
    TupleTableSlot *load(int index);

    MemoryContext context_ = CurrentMemoryContext;
    Span<int> positions_;
    Vec<MinimalTuple> rows_;
    TupleTableSlot *slot_;
};

} // namespace cdc::capture
