// Reads a table in the order of a B-tree index, across its partitions. A probe costs a fraction of a query.
#pragma once

#include "pg/lookahead.h"

namespace cdc::pg {

class IndexCursor {
public:
    struct Bound {
        StrategyNumber strategy;
        Datum value;
    };

    // Rows have the columns named in `wanted`, with NULL for a null name. A seek gives values for the first
    // `key_count` columns of `order`.
    IndexCursor(Oid table, const Vec<const char *> &order, int key_count, const Vec<const char *> &wanted,
                Snapshot snapshot);
    IndexCursor(const IndexCursor &) = delete;
    IndexCursor &operator=(const IndexCursor &) = delete;

    // Makes coming seeks quicker: as Lookahead::expect.
    void expect(Span<TupleTableSlot *> rows, Span<int> positions);
    // Starts on the rows of one key, or with a null key on all rows. A bound is on the column that follows.
    // The values must last until the next seek.
    void seek(const Datum *key, std::optional<Bound> bound, ScanDirection direction);
    bool next();
    // Instead of those two: goes to a key's last row, if it has one. No row follows.
    bool find_last(const Datum *key);
    void close();

    const Datum *values() const { return values_; }
    const bool *nulls() const { return nulls_; }
    Oid table() const { return RelationGetRelid(current_->table); }
    ItemPointerData place() const { return current_->row->tts_tid; }

private:
    ScanKeyData make_key(int column, StrategyNumber strategy) const;
    void advance(IndexedLeaf &leaf);
    void take_row(IndexedLeaf &leaf);
    bool seek_last(const Datum *key);
    std::optional<bool> fetch_last(const Lookahead::Finding &finding);
    void end_scans();
    bool comes_later(const IndexedLeaf &a, const IndexedLeaf &b) const;
    auto heap_order() const
    {
        return [this](const IndexedLeaf *a, const IndexedLeaf *b) { return comes_later(*a, *b); };
    }

    MemoryContext context_ = CurrentMemoryContext;
    MemoryContext scans_context_ = new_context();
    int seeks_since_reset_ = 0;
    Snapshot snapshot_;
    int key_count_;
    int wanted_count_;
    Vec<Type> order_types_;
    Vec<SortSupport> comparators_;
    IndexedLeaves leaves_;
    // Null where an index scan must take predicate locks.
    Lookahead *ahead_ = nullptr;
    Vec<PartitionTree::Stop> route_;
    ScanKeyData *keys_;
    // Prepared for the last column bounded, by strategy.
    std::array<ScanKeyData, BTMaxStrategyNumber + 1> bounds_{};
    ScanDirection direction_ = ForwardScanDirection;
    // Which of each leaf's scans is running, if any.
    std::optional<int> scan_;
    // A heap of the other leaves that are on a row.
    Vec<IndexedLeaf *> waiting_;
    IndexedLeaf *current_ = nullptr;
    Datum *values_;
    bool *nulls_;
};

} // namespace cdc::pg
