// The conditions by which a table's rows can be looked up, and the index that serves them best.
#pragma once

#include "view/branch.h"

namespace cdc::view {

// own <op> value, where `own` reads only the table and `value` only what is known by then.
struct Probe {
    Node *own;
    Oid op;
    Oid collation;
    Node *value;
    // Otherwise the value is a constant.
    bool varies;
    // An equality that varies, and so can find rows by a hash.
    bool is_hashable;
};

struct Lookup {
    int item;
    Span<Probe> probes;
    // The conditions that read only the table.
    List *filters;

    bool is_like(const Lookup &other) const;
};

Lookup lookup_for(const Branch &branch, int item, const List *conditions, Items known);

// How well a lookup narrows the rows down, from best to worst.
enum class Rank { Unique, Indexed, PartlyIndexed, Hashed, Ranged, Scanned };

struct IndexUse {
    // Null if no index helps.
    Relation index = nullptr;
    Rank rank = Rank::Scanned;
    // A key for each probe that the index serves, with that probe's number.
    Span<ScanKeyData> keys{};
    Span<int> probes{};
};

// The index is left open.
IndexUse choose_index(const Branch &branch, const Lookup &lookup, Relation leaf);
// Such as CREATE INDEX ON t (a, b). Null if the lookup has nothing to index.
const char *index_statement(const Branch &branch, const Lookup &lookup);

} // namespace cdc::view
