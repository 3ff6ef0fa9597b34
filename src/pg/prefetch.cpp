#include "pg/prefetch.h"

namespace cdc::pg {
namespace {

constexpr int line_size = 64;

void warm(const char *bytes, int size)
{
    for (int offset = 0; offset < size; offset += line_size)
        __builtin_prefetch(bytes + offset);
    __builtin_prefetch(bytes + size - 1);
    // GCC otherwise finds that the caller has no effect, and removes it.
    asm volatile("");
}

} // namespace

Buffer prefetch_page(Relation relation, BlockNumber page)
{
    return PrefetchBuffer(relation, MAIN_FORKNUM, page).recent_buffer;
}

void warm_page_header(Buffer buffer)
{
    if (BufferIsValid(buffer))
        warm(BufferGetPage(buffer), 4 * line_size);
}

void warm_page(Buffer buffer)
{
    if (BufferIsValid(buffer))
        warm(BufferGetPage(buffer), BLCKSZ);
}

// What it reads may be changing, so it only decides which bytes of the buffer to ask for.
void warm_heap_row(Buffer buffer, OffsetNumber row)
{
    if (!BufferIsValid(buffer) || row > MaxHeapTuplesPerPage)
        return;
    char *page = BufferGetPage(buffer);
    const auto *header = reinterpret_cast<const PageHeaderData *>(page);
    const auto warm_item = [&](int number, int most) {
        const ItemIdData item = header->pd_linp[number];
        if (item.lp_len > 0 && item.lp_off + item.lp_len <= BLCKSZ)
            warm(page + item.lp_off, std::min<int>(item.lp_len, most));
    };
    warm_item(row - 1, 8 * line_size);
    // Reading such a page prunes it, which looks at every row.
    if (TransactionIdIsValid(header->pd_prune_xid)) {
        const int count = std::min<int>(PageGetMaxOffsetNumber(page), MaxHeapTuplesPerPage);
        for (int number = 0; number < count; number++)
            warm_item(number, SizeofHeapTupleHeader);
    }
}

} // namespace cdc::pg
