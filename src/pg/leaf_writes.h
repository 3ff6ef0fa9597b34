// Whether rows can be updated or deleted partition by partition, with just the effect of one statement on their table.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class LeafWrites {
public:
    // The arguments are as for RowEdits.
    LeafWrites(Oid table, Span<Column> columns, Oid harmless_trigger);

    // Whether nothing on the table or the leaf could tell such statements from one.
    bool allows(Relation leaf);

    // Positions among the columns: those that can move a row to another partition.
    Span<int> moving() const { return moving_; }
    // The same, with those by which a row can collide with another in the leaf.
    Vec<int> moving_or_colliding(Relation leaf) const;
    // Columns whose values, compared with `=`, tell a row's partition or rule some out.
    Span<Column> partition_keys() const { return partition_keys_; }

private:
    bool is_plain(Relation table) const;
    bool is_harmless(const Trigger &trigger);
    void read_partitioning(Relation table);

    Oid table_;
    Span<Column> columns_;
    Oid harmless_trigger_;
    bool table_allows_ = false;
    Vec<int> moving_;
    Vec<Column> partition_keys_;
    // Tables at the other end of a foreign key, that are no part of this one.
    Vec<Oid> outsiders_;
};

} // namespace cdc::pg
