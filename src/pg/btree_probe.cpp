#include "pg/btree_probe.h"

#include "pg/prefetch.h"

namespace cdc::pg {
namespace {

BTPageOpaque facts_of(Page page)
{
    return reinterpret_cast<BTPageOpaque>(PageGetSpecialPointer(page));
}

IndexTuple entry_at(Page page, OffsetNumber offset)
{
    return reinterpret_cast<IndexTuple>(PageGetItem(page, PageGetItemId(page, offset)));
}

// An inner page's first entry is before every key.
BlockNumber child_before(Page page, OffsetNumber offset)
{
    return BTreeTupleGetDownLink(entry_at(page, offset - 1));
}

// Returns false if there is no room for all its rows.
bool add_places(IndexTuple entry, LastEntries &entries)
{
    const bool is_list = BTreeTupleIsPosting(entry);
    for (int i = is_list ? BTreeTupleGetNPosting(entry) - 1 : 0; i >= 0; i--) {
        if (entries.count == entries.places.size())
            return false;
        entries.places[entries.count++] = is_list ? *BTreeTupleGetPostingN(entry, i) : entry->t_tid;
    }
    return true;
}

} // namespace

BtreeProbe::BtreeProbe(Relation table, Relation index, int key_count)
    : table_(table), index_(index), key_(_bt_mkscankey(index, nullptr))
{
    _bt_metaversion(index, &key_->heapkeyspace, &key_->allequalimage);
    key_->keysz = key_count;
    key_->anynullkeys = false;
    key_->nextkey = true;
    for (int i = 0; i < key_count; i++)
        key_->scankeys[i].sk_flags &= ~SK_ISNULL;
}

void BtreeProbe::set_key(const Datum *key)
{
    for (int i = 0; i < key_->keysz; i++)
        key_->scankeys[i].sk_argument = key[i];
}

bool BtreeProbe::lies_further_right(Page page) const
{
    BTPageOpaque facts = facts_of(page);
    return !P_RIGHTMOST(facts) && (P_IGNORE(facts) || _bt_compare(index_, key_, page, P_HIKEY) >= 0);
}

Buffer BtreeProbe::move_right(Buffer buffer) const
{
    while (lies_further_right(BufferGetPage(buffer)))
        buffer = _bt_relandgetbuf(index_, buffer, facts_of(BufferGetPage(buffer))->btpo_next, BT_READ);
    if (P_IGNORE(facts_of(BufferGetPage(buffer))))
        elog(ERROR, "fell off the end of index \"%s\"", RelationGetRelationName(index_));
    return buffer;
}

// The first entry with a greater key, which is not before `from`. It may be one past the last.
OffsetNumber BtreeProbe::first_after(Page page, OffsetNumber from) const
{
    OffsetNumber low = std::max<OffsetNumber>(from, P_FIRSTDATAKEY(facts_of(page)));
    for (OffsetNumber high = PageGetMaxOffsetNumber(page) + 1; low < high;) {
        const OffsetNumber middle = low + (high - low) / 2;
        if (_bt_compare(index_, key_, page, middle) >= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Whether the key is before this entry, or at the end of the page if there is none.
bool BtreeProbe::is_before(Page page, OffsetNumber offset) const
{
    return offset <= PageGetMaxOffsetNumber(page) ? _bt_compare(index_, key_, page, offset) < 0
                                                  : !lies_further_right(page);
}

// To the page above the key's leaf, or to a root that is a leaf. InvalidBuffer if there is no root yet.
Buffer BtreeProbe::descend() const
{
    Buffer buffer = lock_btree_root(index_, table_);
    while (BufferIsValid(buffer)) {
        buffer = move_right(buffer);
        Page page = BufferGetPage(buffer);
        if (facts_of(page)->btpo_level <= 1)
            break;
        buffer = _bt_relandgetbuf(index_, buffer, child_before(page, first_after(page, InvalidOffsetNumber)), BT_READ);
    }
    return buffer;
}

void BtreeProbe::find_pages(Span<LastEntries *> wanted)
{
    for (LastEntries **next = wanted.begin(); next != wanted.end();) {
        set_key((*next)->key);
        const Buffer buffer = descend();
        if (!BufferIsValid(buffer)) {
            (*next++)->page = InvalidBlockNumber;
            continue;
        }
        Page page = BufferGetPage(buffer);
        for (OffsetNumber after = InvalidOffsetNumber; next != wanted.end(); next++) {
            set_key((*next)->key);
            if (after == InvalidOffsetNumber || !is_before(page, after)) {
                if (after != InvalidOffsetNumber && lies_further_right(page))
                    break;
                after = first_after(page, after);
            }
            (*next)->page = P_ISLEAF(facts_of(page)) ? BufferGetBlockNumber(buffer) : child_before(page, after);
        }
        _bt_relbuf(index_, buffer);
    }
}

void BtreeProbe::take_entries(Page page, OffsetNumber after, LastEntries &entries) const
{
    for (OffsetNumber offset = after - 1; offset >= P_FIRSTDATAKEY(facts_of(page)); offset--) {
        if (_bt_compare(index_, key_, page, offset) != 0)
            return;
        if (!ItemIdIsDead(PageGetItemId(page, offset)) && !add_places(entry_at(page, offset), entries)) {
            entries.are_all = false;
            return;
        }
    }
    entries.are_all = P_LEFTMOST(facts_of(page));
}

void BtreeProbe::read_pages(Span<LastEntries *> wanted)
{
    Buffer buffer = InvalidBuffer;
    BlockNumber entered = InvalidBlockNumber;
    OffsetNumber after = InvalidOffsetNumber;
    warm_page(wanted[0]->buffer);
    for (LastEntries **next = wanted.begin(); next != wanted.end();) {
        LastEntries *entries = *next++;
        entries->count = 0;
        entries->are_all = true;
        pgstat_count_index_scan(index_);
        if (entries->page == InvalidBlockNumber)
            continue;

        set_key(entries->key);
        if (std::exchange(entered, entries->page) != entries->page) {
            LastEntries **coming =
                std::find_if(next, wanted.end(), [&](const LastEntries *other) { return other->page != entered; });
            if (coming != wanted.end())
                warm_page((*coming)->buffer);
            buffer = _bt_relandgetbuf(index_, buffer, entered, BT_READ);
            after = InvalidOffsetNumber;
        }
        if (lies_further_right(BufferGetPage(buffer))) {
            buffer = move_right(buffer);
            after = InvalidOffsetNumber;
        }
        after = first_after(BufferGetPage(buffer), after);
        take_entries(BufferGetPage(buffer), after, *entries);
        pgstat_count_index_tuples(index_, std::min<int>(entries->count, 1));
    }
    if (BufferIsValid(buffer))
        _bt_relbuf(index_, buffer);
}

} // namespace cdc::pg
