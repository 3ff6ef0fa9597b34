// Updates or deletes rows of a table that are known by their leaf and ctid, as if by one statement that takes them in
// the order in which they were added.
#pragma once

#include "pg/partition_edits.h"

namespace cdc::pg {

class RowEdits {
public:
    explicit RowEdits(const EditShape &shape);

    // Fill in the slot's first columns, which start as NULL, then call add.
    TupleTableSlot *begin();
    void add(Oid leaf, ItemPointerData place);
    // For a query's row that has a tableoid at this position, and then a ctid.
    void add(const TupleTableSlot *row, int position)
    {
        add(DatumGetObjectId(row->tts_values[position]), place_in(row, position + 1));
    }
    int64 count() const { return count_; }

    // Returns the number of rows written. `convert` gives the SQL for a column's value, from that of the one added.
    int64 write(Callback<const char *(int, const char *)> convert);
    int64 write();

private:
    MemoryContext context_ = CurrentMemoryContext;
    EditShape shape_;
    bool has_children_;
    Rows rows_;
    // Instead of those, if the table has children. Null until there is a row.
    PartitionEdits *partitioned_ = nullptr;
    TupleTableSlot *begun_ = nullptr;
    int64 count_ = 0;
};

} // namespace cdc::pg
