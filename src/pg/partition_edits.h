// The part of RowEdits that is for a table with partitions or children.
//
// A statement on the table would look for each ctid in every partition. So each leaf gets a statement of its own,
// where that has the same effect. Otherwise the table's statement also gets the values that tell a row's partition.
#pragma once

#include "pg/leaf_writes.h"
#include "pg/sorter.h"
#include "pg/spi.h"
#include "pg/stored_row.h"

namespace cdc::pg {

struct EditShape {
    Oid table;
    // With the types of the values that are added. If there are none, the rows are deleted.
    Span<Column> columns;
    // The function of a trigger that neither reads nor writes the table.
    Oid harmless_trigger;

    // A row has the columns, its leaf and its ctid.
    Vec<Type> row_types() const;
    int leaf_position() const { return columns.size(); }
    int place_position() const { return columns.size() + 1; }
    Sql statement(Oid on, bool only, const char *assignments) const;
};

ItemPointerData place_in(const TupleTableSlot *row, int position);

class PartitionEdits {
public:
    explicit PartitionEdits(const EditShape &shape);

    TupleTableSlot *begin() { return begun_ = by_leaf_.begin(); }
    void add();
    int64 write(const char *assignments);

private:
    enum class Way { ByLeaf, MovesLast, Together };
    // Gets each leaf, and a function that gives its rows until it returns null.
    using LeafVisit = Callback<void(Relation, StoredRow &, Callback<TupleTableSlot *()>)>;

    void for_each_leaf(LeafVisit visit);
    Way choose_way(LeafWrites &leaves);
    int64 write_rest(Sorter &rest, Span<Column> partition_keys, const char *assignments) const;

    EditShape shape_;
    // Those of the shape, and then the row's number.
    Vec<Type> types_;
    Sorter by_leaf_;
    TupleTableSlot *begun_ = nullptr;
    int64 count_ = 0;
};

} // namespace cdc::pg
