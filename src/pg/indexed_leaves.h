// The leaves of a table, each with a B-tree index in a given order. A leaf is opened when it is first needed.
#pragma once

#include "pg/btree_probe.h"
#include "pg/partition_tree.h"

namespace cdc::pg {

// Whether each of the table's leaves has such an index.
bool has_ordered_index(Oid table, const Vec<const char *> &columns);
// Fails if there is none.
Relation open_ordered_index(Relation table, const Vec<const char *> &columns);

struct IndexedLeaf {
    int number;
    Relation table;
    Relation index;
    TupleTableSlot *row;
    // Positions in that row. -1 for a null name.
    int *order_columns;
    int *wanted_columns;
    // Null until one is needed.
    BtreeProbe *probe;
    IndexFetchTableData *fetch;
    // By the number of scan keys, which a scan cannot change: none, a bound, a key, both.
    std::array<IndexScanDesc, 4> scans;
};

class IndexedLeaves {
public:
    IndexedLeaves(Oid table, const Vec<const char *> &order, int key_count, const Vec<const char *> &wanted);

    const PartitionTree &tree() const { return tree_; }
    IndexedLeaf &operator[](int number) { return by_number_[number] != nullptr ? *by_number_[number] : open(number); }
    Span<IndexedLeaf *> opened() const { return opened_; }
    BtreeProbe &probe_of(IndexedLeaf &leaf) const;
    // Puts the visible version of an index entry's row into the leaf's slot, if there is one.
    bool fetch(IndexedLeaf &leaf, ItemPointerData place, Snapshot snapshot) const;
    void close();

private:
    IndexedLeaf &open(int number);

    MemoryContext context_ = CurrentMemoryContext;
    ResourceOwner owner_ = CurrentResourceOwner;
    Vec<const char *> order_;
    Vec<const char *> wanted_;
    int key_count_;
    PartitionTree tree_;
    IndexedLeaf **by_number_;
    Vec<IndexedLeaf *> opened_;
};

} // namespace cdc::pg
