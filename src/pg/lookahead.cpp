#include "pg/lookahead.h"

#include "pg/prefetch.h"

namespace cdc::pg {
namespace {

// In keys. A row that comes much earlier would leave the processor's cache again.
constexpr int warming_distance = 2;

} // namespace

Lookahead::Lookahead(IndexedLeaves &leaves, Span<Type> key_types) : leaves_(leaves)
{
    for (const Type &type : key_types)
        comparators_.push(make_comparator(type));
}

int Lookahead::compare(const Datum *a, const Datum *b) const
{
    int order = 0;
    for (int i = 0; order == 0 && i < comparators_.size(); i++)
        order = ApplySortComparator(a[i], false, b[i], false, comparators_[i]);
    return order;
}

Lookahead::Search Lookahead::begin_search(const Datum *key) const
{
    Vec<PartitionTree::Stop> stops;
    Search search{};
    search.route = leaves_.tree().route(key, stops);
    search.entries.key = key;
    return search;
}

void Lookahead::expect(Span<TupleTableSlot *> rows, Span<int> positions)
{
    expected_ = {};
    next_ = 0;
    MemoryContextReset(expected_context_);
    in_context(expected_context_, [&] {
        auto *searches = make_array<Search>(rows.size());
        auto *key = make_array<Datum>(rows.size() * positions.size());
        int count = 0;
        for (const TupleTableSlot *row : rows) {
            if (positions.find([&](int position) { return row->tts_isnull[position]; }))
                continue;
            for (int i = 0; i < positions.size(); i++) {
                Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, positions[i]);
                key[i] = datumCopy(row->tts_values[positions[i]], column->attbyval, column->attlen);
            }
            if (count > 0 && compare(key, searches[count - 1].entries.key) <= 0)
                continue;
            searches[count++] = begin_search(key);
            key += positions.size();
        }
        run({searches, count});
        expected_ = {searches, count};
    });
}

const Lookahead::Finding *Lookahead::recall(const Datum *key)
{
    for (; next_ < expected_.size(); next_++) {
        if (const int order = compare(expected_[next_].entries.key, key); order >= 0)
            return order == 0 ? &expected_[next_].finding : nullptr;
        if (const int coming = next_ + 1 + warming_distance; coming < expected_.size())
            warm_heap_row(expected_[coming].buffer, expected_[coming].finding.entries.places[0].ip_posid);
    }
    return nullptr;
}

const Lookahead::Finding &Lookahead::find(const Datum *key)
{
    if (const Finding *finding = recall(key))
        return *finding;
    per_row(scratch_, [&] {
        unexpected_ = begin_search(key);
        run({&unexpected_, 1});
    });
    return unexpected_.finding;
}

// All keys go to the first stop of their routes, then those that are not settled to the second, and so on.
void Lookahead::run(Span<Search> searches)
{
    const bool prefetches = searches.size() > 1 && effective_io_concurrency > 0;
    Vec<Search *> open;
    for (Search &search : searches) {
        if (!search.route.empty())
            open.push(&search);
    }

    for (int stop = 0, count = open.size(); count > 0; stop++) {
        CHECK_FOR_INTERRUPTS();
        probe({open.begin(), count}, stop, prefetches);
        const auto is_settled = [&](Search *search) {
            Finding &finding = search->finding;
            const bool is_last = stop + 1 == search->route.size();
            if (search->entries.count == 0 && search->entries.are_all)
                return is_last;
            finding = {&leaves_[search->route[stop].leaf], search->entries, finding.leaf != nullptr};
            return is_last || finding.is_unclear || search->route[stop].is_decisive;
        };
        count = static_cast<int>(std::remove_if(open.begin(), open.begin() + count, is_settled) - open.begin());
    }

    if (prefetches)
        prefetch_rows(searches);
}

void Lookahead::prefetch_rows(Span<Search> searches)
{
    const Search *last = nullptr;
    const auto page_of = [](const Search &search) {
        return std::pair(search.finding.leaf, ItemPointerGetBlockNumber(search.finding.entries.places.data()));
    };
    for (Search &search : searches) {
        // Another kind of table need not have its rows on the pages that their ctids name.
        if (search.finding.entries.count == 0 || search.finding.leaf->table->rd_rel->relam != HEAP_TABLE_AM_OID)
            continue;
        search.buffer = last != nullptr && page_of(*last) == page_of(search)
                            ? last->buffer
                            : prefetch_page(search.finding.leaf->table, page_of(search).second);
        last = &search;
    }
    for (const Search &search : searches)
        warm_page_header(search.buffer);
}

void Lookahead::probe(Span<Search *> searches, int stop, bool prefetches)
{
    // Their addresses are in the order of their keys.
    const auto is_before = [&](const Search *a, const Search *b) {
        return std::pair(a->route[stop].leaf, a) < std::pair(b->route[stop].leaf, b);
    };
    if (!std::is_sorted(searches.begin(), searches.end(), is_before))
        std::sort(searches.begin(), searches.end(), is_before);

    auto *entries = make_array<LastEntries *>(searches.size());
    for (int i = 0; i < searches.size(); i++) {
        entries[i] = &searches[i]->entries;
        entries[i]->buffer = InvalidBuffer;
    }
    const auto for_each_leaf = [&](const auto &visit) {
        for (int first = 0, end = 0; first < searches.size(); first = end) {
            const int leaf = searches[first]->route[stop].leaf;
            while (end < searches.size() && searches[end]->route[stop].leaf == leaf)
                end++;
            visit(leaves_[leaf], Span<LastEntries *>(entries + first, end - first));
        }
    };

    for_each_leaf([&](IndexedLeaf &leaf, Span<LastEntries *> wanted) {
        leaves_.probe_of(leaf).find_pages(wanted);
        for (int i = 0; prefetches && i < wanted.size(); i++) {
            if (wanted[i]->page != InvalidBlockNumber && (i == 0 || wanted[i]->page != wanted[i - 1]->page))
                wanted[i]->buffer = prefetch_page(leaf.index, wanted[i]->page);
        }
    });
    for (const Search *search : searches)
        warm_page_header(search->entries.buffer);
    for_each_leaf([&](IndexedLeaf &leaf, Span<LastEntries *> wanted) { leaves_.probe_of(leaf).read_pages(wanted); });
    pfree(entries);
}

} // namespace cdc::pg
