// What a table's changes after a version tell of it. At that version or any later one, the table is the states that
// cover the version, and those of its present rows that are no state.
#pragma once

#include "pg/interval_index.h"
#include "view/table.h"

namespace cdc::view {

// A row was in the table from one version to before another.
struct Lifetime {
    static constexpr Version always = 0;
    static constexpr Version still = PG_INT64_MAX;

    Version from = always;
    Version to = still;
};

// Only the columns that the view reads count, so a change to others leaves no trace here.
class Past {
public:
    Past(const Table &table, Version after, Snapshot snapshot);

    // Each is loaded into the table's registers. What `visit` allocates is freed per row.
    void for_each_state(Callback<void(Lifetime)> visit);
    bool empty() const { return empty_; }
    // For a present row in the registers.
    bool is_state();
    void close();

private:
    friend class Chronicle;

    // Returns what Chronicle::finish does.
    bool read_changes(Version after, Span<Version> restatements, bool by_key, Snapshot snapshot,
                      const char *&first_fault);

    void add_state(TupleTableSlot *row, Lifetime lifetime);

    const Table &table_;
    // The registers by which a present row is matched with changes.
    Vec<int> identity_;
    TupleTableSlot *written_;
    TupleTableSlot *read_;
    Tuplestorestate *states_ = tuplestore_begin_heap(false, false, work_mem);
    bool empty_ = true;
    pg::IntervalIndex identities_{{pg::plain_type(INT8OID)}};
};

} // namespace cdc::view
