// Finds the rows that a table had at a version, for one lookup.
//
// Present rows come from each leaf's own index. The states of the past go into a temporary index, by the lookup's
// equalities, and so do the rows of a leaf that has no index for those.
#pragma once

#include "view/past.h"
#include "view/probe.h"

namespace cdc::view {

class Access {
public:
    Access(Table &table, Past &past, const Lookup &lookup, Snapshot snapshot);

    const Lookup &lookup() const { return lookup_; }
    // That of its worst leaf.
    Rank rank() const;

    // With a value for each probe. Loads each row that may match into the table's registers, and may load others too.
    // What `visit` allocates is freed per row.
    void for_each(const NullableDatum *values, Version version, Action visit);
    void close();

private:
    struct Route {
        const Table::Leaf *leaf;
        IndexUse use;
        IndexScanDesc index_scan;
        TableScanDesc table_scan;
        // How many more rows an index that serves only some equalities may give, before hashing the leaf is cheaper.
        int64 allowance;
    };

    struct Hashing {
        int probe;
        Formula own;
        FmgrInfo hash_own;
        FmgrInfo hash_value;
    };

    void hash_wasteful_leaves();
    void fill_index();
    void add_to_index(Lifetime lifetime);
    void probe_leaf(Route &route, const NullableDatum *values, Action visit);
    void scan_leaf(Route &route, Action visit);
    void offer_present_row(const Route &route, Action visit);
    void end_scans();

    MemoryContext context_ = CurrentMemoryContext;
    MemoryContext scans_context_ = new_context();
    MemoryContext scratch_ = new_context();
    Table &table_;
    Past &past_;
    Lookup lookup_;
    Snapshot snapshot_;
    Vec<Route> routes_;
    Vec<Hashing> hashings_;
    pg::IntervalIndex *index_ = nullptr;
    int lookups_since_reset_ = 0;
};

} // namespace cdc::view
