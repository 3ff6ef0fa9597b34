// Updates or deletes rows of a table that are known by their leaf and ctid.
//
// A statement on a partitioned table looks for each row in every partition. So each leaf gets a statement of its own,
// wherever that has the same effect.
#pragma once

#include "pg/sorter.h"
#include "pg/spi.h"

namespace cdc::pg {

class RowEdits {
public:
    // The columns to set, with the types of the values that will be added. With none, the rows are deleted.
    RowEdits(Oid table, Span<Column> columns);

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
    static ItemPointerData place_in(const TupleTableSlot *row, int position)
    {
        return *reinterpret_cast<ItemPointer>(DatumGetPointer(row->tts_values[position]));
    }
    Oid leaf_of(TupleTableSlot *row) const { return DatumGetObjectId(row->tts_values[columns_.size()]); }
    Sql statement(Oid table, bool only, const char *assignments) const;
    int64 write_by_leaf(const char *assignments);

    MemoryContext context_ = CurrentMemoryContext;
    Oid table_;
    Span<Column> columns_;
    bool has_children_;
    // A row has the columns, its leaf and its ctid. A sorted one also has its number.
    Vec<Type> types_;
    Rows rows_;
    Sorter *by_leaf_ = nullptr;
    TupleTableSlot *begun_ = nullptr;
    int64 count_ = 0;
};

} // namespace cdc::pg
