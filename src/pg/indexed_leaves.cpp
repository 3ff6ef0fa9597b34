#include "pg/indexed_leaves.h"

#include "pg/error.h"
#include "pg/sql.h"

namespace cdc::pg {
namespace {

bool orders_by(Relation index, Oid table, const Vec<const char *> &columns)
{
    if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
        index->rd_index->indnkeyatts < columns.size() ||
        !heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr))
        return false;

    for (int i = 0; i < columns.size(); i++) {
        const std::optional<Column> column = find_column(table, columns[i]);
        if (!column || index->rd_index->indkey.values[i] != column->attnum || index->rd_indoption[i] != 0 ||
            index->rd_indcollation[i] != column->type.collation ||
            index->rd_opfamily[i] != lookup_type_cache(column->type.oid, TYPECACHE_BTREE_OPFAMILY)->btree_opf)
            return false;
    }
    return true;
}

Relation try_open_index(Relation table, const Vec<const char *> &columns)
{
    for (const Oid oid : oids_of(RelationGetIndexList(table))) {
        Relation index = index_open(oid, AccessShareLock);
        if (orders_by(index, RelationGetRelid(table), columns))
            return index;
        index_close(index, AccessShareLock);
    }
    return nullptr;
}

// -1 for a null name.
int *positions_of(Oid table, const Vec<const char *> &names)
{
    int *positions = make_array<int>(names.size());
    for (int i = 0; i < names.size(); i++)
        positions[i] = names[i] == nullptr ? -1 : required_column(table, names[i]).position();
    return positions;
}

Vec<const char *> copy_of(Span<const char *> names)
{
    Vec<const char *> copy;
    copy.append(names);
    return copy;
}

} // namespace

Relation open_ordered_index(Relation table, const Vec<const char *> &columns)
{
    if (Relation index = try_open_index(table, columns))
        return index;
    const Oid oid = RelationGetRelid(table);
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
         psprintf("%s has lost the index that cdc_scd reads it by", qualified_name(oid)),
         psprintf("Run: CREATE INDEX ON %s (%s)", qualified_name(oid), name_list(columns)));
}

bool has_ordered_index(Oid table, const Vec<const char *> &columns)
{
    check_stack_depth();
    Relation relation = table_open(table, AccessShareLock);
    bool found = false;
    if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) {
        // Its own index proves nothing: a partition may have brought one that sorts the other way.
        PartitionDesc partitions = RelationGetPartitionDesc(relation, true);
        found = std::all_of(partitions->oids, partitions->oids + partitions->nparts,
                            [&](Oid partition) { return has_ordered_index(partition, columns); });
    } else if (Relation index = try_open_index(relation, columns)) {
        index_close(index, NoLock);
        found = true;
    }
    table_close(relation, NoLock);
    return found;
}

IndexedLeaves::IndexedLeaves(Oid table, const Vec<const char *> &order, int key_count, const Vec<const char *> &wanted)
    : order_(copy_of(order)), wanted_(copy_of(wanted)), key_count_(key_count), tree_(table, order_, key_count),
      by_number_(make_array<IndexedLeaf *>(tree_.leaves().size()))
{
    // So that a missing column or index shows even if no row is read.
    if (!tree_.leaves().empty())
        open(0);
}

IndexedLeaf &IndexedLeaves::open(int number)
{
    const Oid oid = tree_.leaves()[number];
    ResourceOwner outer = std::exchange(CurrentResourceOwner, owner_);
    in_context(context_, [&] {
        IndexedLeaf &leaf = *make<IndexedLeaf>();
        leaf.number = number;
        leaf.table = table_open(oid, AccessShareLock);
        leaf.index = open_ordered_index(leaf.table, order_);
        leaf.row = table_slot_create(leaf.table, nullptr);
        leaf.order_columns = positions_of(oid, order_);
        leaf.wanted_columns = positions_of(oid, wanted_);
        by_number_[number] = opened_.push(&leaf);
    });
    CurrentResourceOwner = outer;
    return *by_number_[number];
}

BtreeProbe &IndexedLeaves::probe_of(IndexedLeaf &leaf) const
{
    if (leaf.probe == nullptr)
        in_context(context_, [&] { leaf.probe = make<BtreeProbe>(leaf.table, leaf.index, key_count_); });
    return *leaf.probe;
}

bool IndexedLeaves::fetch(IndexedLeaf &leaf, ItemPointerData place, Snapshot snapshot) const
{
    if (leaf.fetch == nullptr)
        in_context(context_, [&] { leaf.fetch = table_index_fetch_begin(leaf.table); });
    bool has_more = false;
    if (!table_index_fetch_tuple(leaf.fetch, &place, snapshot, leaf.row, &has_more, nullptr))
        return false;
    pgstat_count_heap_fetch(leaf.index);
    slot_getallattrs(leaf.row);
    return true;
}

void IndexedLeaves::close()
{
    for (IndexedLeaf *leaf : opened_) {
        ExecDropSingleTupleTableSlot(leaf->row);
        if (leaf->fetch != nullptr)
            table_index_fetch_end(leaf->fetch);
        index_close(leaf->index, NoLock);
        table_close(leaf->table, NoLock);
    }
    opened_.clear();
    tree_.close();
}

} // namespace cdc::pg
