// The server's external sort, for rows of one shape.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class Sorter {
public:
    enum class Reading { Once, Repeated };

    // Sorts ascending, NULL last, by the columns at these positions.
    Sorter(const Vec<Type> &types, const Vec<int> &by, Reading reading = Reading::Once);

    // Fill in the slot, whose columns start as NULL, then call add.
    TupleTableSlot *begin();
    void add();

    // Makes next() read some rows ahead. `preview`, which must outlive that, sees them before the first is returned.
    using Preview = Callback<void(Span<TupleTableSlot *>)>;
    void read_ahead(Preview preview) { preview_ = preview; }
    // The first call sorts. A row is valid until the next call, and null comes after the last.
    TupleTableSlot *next();
    // With Reading::Repeated, after the last row: the first is the next again.
    void restart() { tuplesort_rescan(sort_); }
    void close();

    TupleDesc shape() const { return input_->tts_tupleDescriptor; }

private:
    void read_rows();

    MemoryContext context_ = CurrentMemoryContext;
    TupleTableSlot *input_;
    // The first count_ have rows, and next_ of those were returned.
    Vec<TupleTableSlot *> output_;
    int count_ = 0;
    int next_ = 0;
    std::optional<Preview> preview_;
    Tuplesortstate *sort_;
    bool sorted_ = false;
};

} // namespace cdc::pg
