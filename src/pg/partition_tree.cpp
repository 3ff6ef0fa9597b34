#include "pg/partition_tree.h"

namespace cdc::pg {
namespace {

// The number of the partition that takes these values, or -1.
int find_partition(PartitionKey scheme, PartitionBoundInfo bounds, Datum *values)
{
    int found = -1;
    bool is_equal = false;
    if (scheme->strategy == PARTITION_STRATEGY_HASH) {
        std::array<bool, PARTITION_MAX_KEYS> nulls{};
        const uint64 hash = compute_partition_hash_value(scheme->partnatts, scheme->partsupfunc, scheme->partcollation,
                                                         values, nulls.data());
        found = bounds->indexes[hash % bounds->nindexes];
    } else if (scheme->strategy == PARTITION_STRATEGY_LIST) {
        const int bound =
            partition_list_bsearch(scheme->partsupfunc, scheme->partcollation, bounds, values[0], &is_equal);
        found = bound >= 0 && is_equal ? bounds->indexes[bound] : -1;
    } else {
        found = bounds->indexes[1 + partition_range_datum_bsearch(scheme->partsupfunc, scheme->partcollation, bounds,
                                                                  scheme->partnatts, values, &is_equal)];
    }
    return found >= 0 ? found : bounds->default_index;
}

} // namespace

PartitionTree::PartitionTree(Oid table, const Vec<const char *> &order, int key_count)
    : order_(order), key_count_(key_count), root_(add_node(table, true))
{
}

// -1 unless the column is in the order, and is partitioned by the comparison that its index has.
int PartitionTree::position_in_order(Relation table, int column) const
{
    PartitionKey scheme = RelationGetPartitionKey(table);
    const int position = order_.index_if(
        [&](const char *name) { return get_attnum(RelationGetRelid(table), name) == scheme->partattrs[column]; });
    if (position == order_.size() || scheme->partattrs[column] == InvalidAttrNumber)
        return -1;
    const Type type = required_column(RelationGetRelid(table), order_[position]).type;
    const TypeCacheEntry *entry = lookup_type_cache(type.oid, TYPECACHE_BTREE_OPFAMILY | TYPECACHE_HASH_OPFAMILY);
    const Oid family = scheme->strategy == PARTITION_STRATEGY_HASH ? entry->hash_opf : entry->btree_opf;
    return scheme->partopfamily[column] == family && scheme->partcollation[column] == type.collation ? position : -1;
}

PartitionTree::Node *PartitionTree::add_node(Oid table, bool is_decisive)
{
    check_stack_depth();
    Node &node = *make<Node>();
    node.first = leaves_.size();
    if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE) {
        stops_.push({leaves_.size(), is_decisive});
        leaves_.push(table);
        node.end = leaves_.size();
        return &node;
    }

    node.table = parents_.push(table_open(table, AccessShareLock));
    PartitionKey scheme = RelationGetPartitionKey(node.table);
    Vec<int> positions;
    for (int i = 0; i < scheme->partnatts; i++)
        positions.push(position_in_order(node.table, i));
    node.prunes = positions.find([&](int position) { return position < 0 || position >= key_count_; }) == nullptr;
    if (node.prunes)
        node.key_positions = positions;
    const bool is_by_time =
        scheme->strategy == PARTITION_STRATEGY_RANGE && positions.size() == 1 && positions[0] == key_count_;

    PartitionDesc partitions = RelationGetPartitionDesc(node.table, true);
    node.bounds = partitions->boundinfo;
    node.children = {make_array<Node *>(partitions->nparts), partitions->nparts};
    // The default partition, whose rows may be of any time, has the last number.
    for (int i = partitions->nparts - 1; i >= 0; i--) {
        const bool is_in_order = !node.key_positions.empty() || (is_by_time && i != node.bounds->default_index);
        node.children[i] = add_node(partitions->oids[i], is_decisive && is_in_order);
        node.prunes = node.prunes || node.children[i]->prunes;
    }
    node.end = leaves_.size();
    return &node;
}

// Null if no partition takes the key.
const PartitionTree::Node *PartitionTree::child_for(const Node &node, const Datum *key)
{
    if (node.children.empty())
        return nullptr;
    std::array<Datum, PARTITION_MAX_KEYS> values{};
    for (int i = 0; i < node.key_positions.size(); i++)
        values[i] = key[node.key_positions[i]];
    const int found = find_partition(RelationGetPartitionKey(node.table), node.bounds, values.data());
    return found >= 0 ? node.children[found] : nullptr;
}

void PartitionTree::collect(const Node &node, const Datum *key, Vec<Stop> &stops) const
{
    if (!node.prunes) {
        stops.append(stops_of(node));
    } else if (node.key_positions.empty()) {
        for (int i = node.children.size() - 1; i >= 0; i--)
            collect(*node.children[i], key, stops);
    } else if (const Node *child = child_for(node, key)) {
        collect(*child, key, stops);
    }
}

Span<PartitionTree::Stop> PartitionTree::route(const Datum *key, Vec<Stop> &scratch) const
{
    const Node *node = root_;
    while (key != nullptr && node != nullptr && !node->key_positions.empty())
        node = child_for(*node, key);
    if (node == nullptr)
        return {};
    if (key == nullptr || !node->prunes)
        return stops_of(*node);
    scratch.clear();
    collect(*node, key, scratch);
    return scratch;
}

void PartitionTree::close()
{
    for (Relation parent : parents_)
        table_close(parent, NoLock);
    parents_.clear();
}

} // namespace cdc::pg
