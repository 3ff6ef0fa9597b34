// Which of a table's leaves can hold the rows of a key.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class PartitionTree {
public:
    struct Stop {
        int leaf;
        // If this leaf has rows of the key, those in the leaves that follow are all earlier.
        bool is_decisive;
    };

    // A key has values for the first `key_count` columns of `order`, and the next column orders its rows. A table
    // without partitions is its own leaf. Leaves that are being detached are left out.
    PartitionTree(Oid table, const Vec<const char *> &order, int key_count);

    Span<Oid> leaves() const { return leaves_; }
    // All of them for a null key. The result lasts until `scratch` next changes.
    Span<Stop> route(const Datum *key, Vec<Stop> &scratch) const;
    void close();

private:
    struct Node {
        // Null for a leaf.
        Relation table = nullptr;
        PartitionBoundInfo bounds = nullptr;
        // For each partitioning column, its place in a key. Empty unless all have one.
        Span<int> key_positions;
        // Whether a key rules out any leaf below.
        bool prunes = false;
        // In the order of the bounds.
        Span<Node *> children;
        // Its leaves, latest first.
        int first = 0;
        int end = 0;
    };

    Node *add_node(Oid table, bool is_decisive);
    int position_in_order(Relation table, int column) const;
    Span<Stop> stops_of(const Node &node) const { return {stops_.begin() + node.first, node.end - node.first}; }
    static const Node *child_for(const Node &node, const Datum *key);
    void collect(const Node &node, const Datum *key, Vec<Stop> &stops) const;

    Span<const char *> order_;
    int key_count_;
    Vec<Oid> leaves_;
    Vec<Stop> stops_;
    // Their bounds last for as long as they are open.
    Vec<Relation> parents_;
    const Node *root_;
};

} // namespace cdc::pg
