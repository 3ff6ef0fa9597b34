#include "pg/index_cursor.h"

#include "pg/error.h"
#include "pg/sql.h"

namespace cdc::pg {
namespace {

// Comparing records or ranges leaves garbage in memory that the scan itself needs.
constexpr int seeks_between_resets = 1024;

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

// Each scan works on a copy of the key. A comparison that caches something, as that of records does, must have done so
// before, or it would again for every seek.
void set_argument(ScanKeyData &key, Datum value)
{
    if (std::exchange(key.sk_argument, value) == 0 && key.sk_func.fn_extra == nullptr)
        FunctionCall2Coll(&key.sk_func, key.sk_collation, value, value);
}

// -1 for a null name.
int *positions_of(Oid table, const Vec<const char *> &names)
{
    int *positions = make_array<int>(names.size());
    for (int i = 0; i < names.size(); i++)
        positions[i] = names[i] == nullptr ? -1 : required_column(table, names[i]).position();
    return positions;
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
    for (const Oid leaf : attached_leaves_of(table, AccessShareLock)) {
        Relation relation = table_open(leaf, AccessShareLock);
        Relation index = try_open_index(relation, columns);
        table_close(relation, NoLock);
        if (index == nullptr)
            return false;
        index_close(index, NoLock);
    }
    return true;
}

IndexCursor::IndexCursor(Oid table, const Vec<const char *> &order, int key_count, const Vec<const char *> &wanted,
                         Snapshot snapshot)
    : snapshot_(snapshot), key_count_(key_count), wanted_count_(wanted.size()),
      keys_(make_array<ScanKeyData>(key_count + 1)), values_(make_array<Datum>(wanted.size())),
      nulls_(make_array<bool>(wanted.size()))
{
    LockRelationOid(table, AccessShareLock);
    for (const char *name : order)
        order_types_.push(required_column(table, name).type);
    for (int i = 0; i < key_count; i++)
        keys_[i] = make_key(i, BTEqualStrategyNumber);

    for (const Oid oid : attached_leaves_of(table, AccessShareLock)) {
        Leaf leaf{};
        leaf.table = table_open(oid, NoLock);
        leaf.index = open_ordered_index(leaf.table, order);
        leaf.row = table_slot_create(leaf.table, nullptr);
        leaf.order_columns = positions_of(oid, order);
        leaf.wanted_columns = positions_of(oid, wanted);
        leaves_.push(leaf);
    }
    for (int i = 0; leaves_.size() > 1 && i < order.size(); i++)
        comparators_.push(make_comparator(order_types_[i]));
    if (leaves_.size() == 1 && key_count == 1 && get_typbyval(order_types_[0].oid))
        sweep_ = make<KeySweep>(leaves_[0].table, leaves_[0].index, order_types_[0],
                                make_key(0, BTGreaterEqualStrategyNumber), snapshot);
}

ScanKeyData IndexCursor::make_key(int column, StrategyNumber strategy) const
{
    const Type type = order_types_[column];
    const TypeCacheEntry *entry = lookup_type_cache(type.oid, TYPECACHE_BTREE_OPFAMILY);
    const Oid op = get_opfamily_member(entry->btree_opf, entry->btree_opintype, entry->btree_opintype,
                                       static_cast<int16>(strategy));
    ScanKeyData key;
    in_context(context_, [&] {
        ScanKeyEntryInitialize(&key, 0, static_cast<AttrNumber>(column + 1), strategy, InvalidOid, type.collation,
                               get_opcode(op), 0);
    });
    return key;
}

void IndexCursor::seek(const Datum *key, std::optional<Bound> bound, ScanDirection direction)
{
    const int given = key != nullptr ? key_count_ : 0;
    for (int i = 0; i < given; i++)
        set_argument(keys_[i], key[i]);
    if (bound) {
        ScanKeyData &prepared = bounds_[bound->strategy];
        if (prepared.sk_attno != given + 1)
            prepared = make_key(given, bound->strategy);
        set_argument(prepared, bound->value);
        keys_[key_count_] = prepared;
    }

    const int count = given + (bound ? 1 : 0);
    direction_ = direction;
    current_ = nullptr;
    if (++seeks_since_reset_ == seeks_between_resets)
        end_scans();
    in_context(scans_context_, [&] {
        for (Leaf &leaf : leaves_) {
            IndexScanDesc &scan = leaf.scans[(key != nullptr ? 2 : 0) + (bound ? 1 : 0)];
            if (scan == nullptr)
                scan = begin_index_scan(leaf.table, leaf.index, snapshot_, count);
            index_rescan(scan, keys_ + key_count_ - given, count, nullptr, 0);
            leaf.scan = scan;
        }
    });
    for (Leaf &leaf : leaves_)
        advance(leaf);
}

void IndexCursor::seek_last(const Datum *key)
{
    if (sweep_ != nullptr) {
        Leaf &leaf = leaves_[0];
        KeySweep::Result result = KeySweep::Result::NotTried;
        in_context(context_, [&] { result = sweep_->find_last(key[0], leaf.row); });
        if (result != KeySweep::Result::NotTried) {
            current_ = nullptr;
            leaf.scan = nullptr;
            leaf.has_row = result == KeySweep::Result::Found;
            if (leaf.has_row)
                slot_getallattrs(leaf.row);
            return;
        }
    }
    seek(key, std::nullopt, order_types_.size() > key_count_ ? BackwardScanDirection : ForwardScanDirection);
}

void IndexCursor::advance(Leaf &leaf) const
{
    in_context(scans_context_,
               [&] { leaf.has_row = leaf.scan != nullptr && index_getnext_slot(leaf.scan, direction_, leaf.row); });
    if (leaf.has_row)
        slot_getallattrs(leaf.row);
}

bool IndexCursor::comes_first(const Leaf &a, const Leaf &b) const
{
    for (int i = 0; i < comparators_.size(); i++) {
        const int left = a.order_columns[i];
        const int right = b.order_columns[i];
        const int order = ApplySortComparator(a.row->tts_values[left], a.row->tts_isnull[left],
                                              b.row->tts_values[right], b.row->tts_isnull[right], comparators_[i]);
        if (order != 0)
            return (order < 0) == ScanDirectionIsForward(direction_);
    }
    return false;
}

bool IndexCursor::next()
{
    CHECK_FOR_INTERRUPTS();
    if (current_ != nullptr)
        advance(*current_);
    current_ = nullptr;
    for (Leaf &leaf : leaves_) {
        if (leaf.has_row && (current_ == nullptr || comes_first(leaf, *current_)))
            current_ = &leaf;
    }
    if (current_ == nullptr)
        return false;

    for (int i = 0; i < wanted_count_; i++) {
        const int column = current_->wanted_columns[i];
        nulls_[i] = column < 0 || current_->row->tts_isnull[column];
        values_[i] = nulls_[i] ? 0 : current_->row->tts_values[column];
    }
    return true;
}

void IndexCursor::end_scans()
{
    for (Leaf &leaf : leaves_) {
        for (IndexScanDesc &scan : leaf.scans) {
            if (scan != nullptr)
                index_endscan(std::exchange(scan, nullptr));
        }
    }
    MemoryContextReset(scans_context_);
    seeks_since_reset_ = 0;
}

void IndexCursor::close()
{
    end_scans();
    if (sweep_ != nullptr)
        std::exchange(sweep_, nullptr)->close();
    for (Leaf &leaf : leaves_) {
        ExecDropSingleTupleTableSlot(leaf.row);
        index_close(leaf.index, NoLock);
        table_close(leaf.table, NoLock);
    }
    leaves_.clear();
}

} // namespace cdc::pg
