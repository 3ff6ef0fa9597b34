// The table of a join whose rows tell the flow's keys, or as much of them as any one table can.
#pragma once

#include "view/branch.h"

namespace cdc::view {

struct Anchor {
    int item = 0;
    // Expressions on that table alone. Rows of the view with equal keys have equal values here.
    Vec<Node *> key_parts;
    // Whether no two of its rows have the same.
    bool is_unique = false;

    // The item whose registers hold a value for each key part, and then for each column of the table's primary key.
    int given = 0;
    Vec<int> given_registers;
};

// `keys` are positions in the view. The branch gains the given item. Its tables are locked.
Anchor choose_anchor(Branch &branch, Span<int> keys);

} // namespace cdc::view
