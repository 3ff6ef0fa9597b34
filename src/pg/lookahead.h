// Finds where the last rows of some keys lie before they are read, and has their pages brought from disk meanwhile.
#pragma once

#include "pg/indexed_leaves.h"

namespace cdc::pg {

class Lookahead {
public:
    struct Finding {
        // The leaf with the key's last entries. Null if the key has no rows.
        IndexedLeaf *leaf;
        LastEntries entries;
        // Several leaves have entries, or may have, and only their rows can tell which is the last.
        bool is_unclear;
    };

    Lookahead(IndexedLeaves &leaves, Span<Type> key_types);

    // The rows come in order of key, which they have at these positions. Forgets the keys of the last call.
    void expect(Span<TupleTableSlot *> rows, Span<int> positions);
    // Null if the key was not expected, or a greater one has been asked for since.
    const Finding *recall(const Datum *key);
    // Valid until the next call.
    const Finding &find(const Datum *key);

private:
    struct Search {
        Finding finding;
        Span<PartitionTree::Stop> route;
        // In the leaf that is being searched.
        LastEntries entries;
        // Where the row's page was seen, if it was.
        Buffer buffer;
    };

    int compare(const Datum *a, const Datum *b) const;
    Search begin_search(const Datum *key) const;
    void run(Span<Search> searches);
    static void prefetch_rows(Span<Search> searches);
    void probe(Span<Search *> searches, int stop, bool prefetches);

    IndexedLeaves &leaves_;
    Vec<SortSupport> comparators_;
    MemoryContext expected_context_ = new_context();
    MemoryContext scratch_ = new_context();
    Span<Search> expected_;
    int next_ = 0;
    Search unexpected_{};
};

} // namespace cdc::pg
