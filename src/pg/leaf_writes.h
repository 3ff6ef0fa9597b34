// Whether a row can be updated or deleted in its partition, with just the effect of a statement on the whole table.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class LeafWrites {
public:
    // As for RowEdits.
    LeafWrites(Oid table, Span<Column> columns);

    void open(Oid leaf);
    // `values` begins with those for the columns.
    bool can_write(TupleTableSlot *values, ItemPointerData place);
    void close();

private:
    bool is_plain(Relation table) const;
    void find_partitioning_columns(Relation table);

    Oid table_;
    Span<Column> columns_;
    bool table_allows_ = false;
    // Those of the columns whose value can move a row to another partition.
    Vec<int> partitioning_;

    Relation leaf_ = nullptr;
    bool leaf_allows_ = false;
    // Where a row of the leaf has each of those.
    Vec<int> stored_at_;
    TupleTableSlot *stored_ = nullptr;
};

} // namespace cdc::pg
