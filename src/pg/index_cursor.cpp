#include "pg/index_cursor.h"

namespace cdc::pg {
namespace {

// Comparing records or ranges leaves garbage in memory that the scan itself needs.
constexpr int seeks_between_resets = 1024;

// Each scan works on a copy of the key. A comparison that caches something, as that of records does, must have done so
// before, or it would again for every seek.
void set_argument(ScanKeyData &key, Datum value)
{
    if (std::exchange(key.sk_argument, value) == 0 && key.sk_func.fn_extra == nullptr)
        FunctionCall2Coll(&key.sk_func, key.sk_collation, value, value);
}

Vec<Type> locked_types(Oid table, const Vec<const char *> &columns)
{
    LockRelationOid(table, AccessShareLock);
    Vec<Type> types;
    for (const char *name : columns)
        types.push(required_column(table, name).type);
    return types;
}

} // namespace

IndexCursor::IndexCursor(Oid table, const Vec<const char *> &order, int key_count, const Vec<const char *> &wanted,
                         Snapshot snapshot)
    : snapshot_(snapshot), key_count_(key_count), wanted_count_(wanted.size()),
      order_types_(locked_types(table, order)), leaves_(table, order, key_count, wanted),
      keys_(make_array<ScanKeyData>(key_count + 1)), values_(make_array<Datum>(wanted.size())),
      nulls_(make_array<bool>(wanted.size()))
{
    for (int i = 0; i < key_count; i++)
        keys_[i] = make_key(i, BTEqualStrategyNumber);
    for (int i = 0; leaves_.tree().leaves().size() > 1 && i < order.size(); i++)
        comparators_.push(make_comparator(order_types_[i]));
    if (!IsolationIsSerializable())
        ahead_ = make<Lookahead>(leaves_, Span<Type>(order_types_.begin(), key_count));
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

void IndexCursor::expect(Span<TupleTableSlot *> rows, Span<int> positions)
{
    if (ahead_ != nullptr)
        ahead_->expect(rows, positions);
}

void IndexCursor::seek(const Datum *key, std::optional<Bound> bound, ScanDirection direction)
{
    current_ = nullptr;
    waiting_.clear();
    const Lookahead::Finding *known = key != nullptr && ahead_ != nullptr ? ahead_->recall(key) : nullptr;
    if (known != nullptr && known->leaf == nullptr)
        return;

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
    const int kind = (key != nullptr ? 2 : 0) + (bound ? 1 : 0);
    scan_ = kind;
    direction_ = direction;
    if (++seeks_since_reset_ == seeks_between_resets)
        end_scans();
    in_context(scans_context_, [&] {
        for (const PartitionTree::Stop stop : leaves_.tree().route(key, route_)) {
            IndexedLeaf &leaf = leaves_[stop.leaf];
            if (leaf.scans[kind] == nullptr)
                leaf.scans[kind] = begin_index_scan(leaf.table, leaf.index, snapshot_, count);
            index_rescan(leaf.scans[kind], keys_ + key_count_ - given, count, nullptr, 0);
            advance(leaf);
        }
    });
}

void IndexCursor::advance(IndexedLeaf &leaf)
{
    bool has_row = false;
    in_context(scans_context_,
               [&] { has_row = scan_ && index_getnext_slot(leaf.scans[*scan_], direction_, leaf.row); });
    if (!has_row)
        return;
    slot_getallattrs(leaf.row);
    waiting_.push(&leaf);
    std::push_heap(waiting_.begin(), waiting_.end(), heap_order());
}

bool IndexCursor::comes_later(const IndexedLeaf &a, const IndexedLeaf &b) const
{
    for (int i = 0; i < comparators_.size(); i++) {
        const int left = a.order_columns[i];
        const int right = b.order_columns[i];
        const int order = ApplySortComparator(a.row->tts_values[left], a.row->tts_isnull[left],
                                              b.row->tts_values[right], b.row->tts_isnull[right], comparators_[i]);
        if (order != 0)
            return (order > 0) == ScanDirectionIsForward(direction_);
    }
    return a.number < b.number;
}

bool IndexCursor::next()
{
    CHECK_FOR_INTERRUPTS();
    if (current_ != nullptr)
        advance(*std::exchange(current_, nullptr));
    if (waiting_.empty())
        return false;
    std::pop_heap(waiting_.begin(), waiting_.end(), heap_order());
    take_row(*waiting_.back());
    waiting_.pop();
    return true;
}

void IndexCursor::take_row(IndexedLeaf &leaf)
{
    current_ = &leaf;
    for (int i = 0; i < wanted_count_; i++) {
        const int column = leaf.wanted_columns[i];
        nulls_[i] = column < 0 || leaf.row->tts_isnull[column];
        values_[i] = nulls_[i] ? 0 : leaf.row->tts_values[column];
    }
}

bool IndexCursor::seek_last(const Datum *key)
{
    seek(key, std::nullopt, order_types_.size() > key_count_ ? BackwardScanDirection : ForwardScanDirection);
    return next();
}

// Empty if the finding does not tell.
std::optional<bool> IndexCursor::fetch_last(const Lookahead::Finding &finding)
{
    if (finding.leaf == nullptr)
        return false;
    for (int i = 0; !finding.is_unclear && i < finding.entries.count; i++) {
        if (leaves_.fetch(*finding.leaf, finding.entries.places[i], snapshot_)) {
            take_row(*finding.leaf);
            return true;
        }
    }
    return std::nullopt;
}

bool IndexCursor::find_last(const Datum *key)
{
    std::optional<bool> found = ahead_ != nullptr ? fetch_last(ahead_->find(key)) : std::nullopt;
    if (!found)
        found = seek_last(key);
    if (!*found)
        current_ = nullptr;
    scan_.reset();
    waiting_.clear();
    return *found;
}

void IndexCursor::end_scans()
{
    for (IndexedLeaf *leaf : leaves_.opened()) {
        for (IndexScanDesc &scan : leaf->scans) {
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
    leaves_.close();
}

} // namespace cdc::pg
