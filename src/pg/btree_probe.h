// Finds the last entries of many keys in a B-tree, by reading its pages. An index scan descends once for each key, and
// cannot tell which pages it is about to need.
//
// As in the server's own descent, no lock is kept from a page to its child. The caller's snapshot keeps a page from
// being reused meanwhile, and a page that was split or emptied sends its reader to the right.
#pragma once

#include "pg/memory.h"

namespace cdc::pg {

struct LastEntries {
    const Datum *key;
    BlockNumber page;
    // Where the caller has seen that page, if it has looked.
    Buffer buffer;
    // The last first. Whether their rows are visible is not known.
    std::array<ItemPointerData, 3> places;
    uint8 count;
    // Whether the key has no others.
    bool are_all;
};

class BtreeProbe {
public:
    // A key has values, none of them NULL, for the index's first columns.
    BtreeProbe(Relation table, Relation index, int key_count);

    // Two steps, between which the pages can be on their way from disk. Both take keys in ascending order. The first
    // sets each one's page, which is InvalidBlockNumber in an empty index.
    void find_pages(Span<LastEntries *> wanted);
    void read_pages(Span<LastEntries *> wanted);

private:
    void set_key(const Datum *key);
    bool lies_further_right(Page page) const;
    Buffer move_right(Buffer buffer) const;
    OffsetNumber first_after(Page page, OffsetNumber from) const;
    bool is_before(Page page, OffsetNumber offset) const;
    Buffer descend() const;
    void take_entries(Page page, OffsetNumber after, LastEntries &entries) const;

    Relation table_;
    Relation index_;
    BTScanInsert key_;
};

} // namespace cdc::pg
