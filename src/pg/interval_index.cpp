#include "pg/interval_index.h"

namespace cdc::pg {
namespace {

// Small enough to search from its start.
constexpr int page_size = 2048;

// After the row's own.
enum : int { hash_column, level_column, from_column, to_column, added_columns };

} // namespace

IntervalIndex::IntervalIndex(const Vec<Type> &types)
    : width_(types.size()),
      sorter_(with_numbers(types, added_columns), {width_ + hash_column, width_ + level_column, width_ + from_column}),
      output_(MakeSingleTupleTableSlot(sorter_.shape(), &TTSOpsMinimalTuple))
{
    initStringInfo(&buffer_);
}

void IntervalIndex::add(uint64 hash, int64 from, int64 to)
{
    Assert(from >= 0 && from < to);
    const auto differing = static_cast<uint64>(from ^ (to - 1));
    set_value(input_, width_ + hash_column, UInt64GetDatum(hash));
    set_value(input_, width_ + level_column, Int64GetDatum(differing == 0 ? 0 : pg_leftmost_one_pos64(differing) + 1));
    set_value(input_, width_ + from_column, Int64GetDatum(from));
    set_value(input_, width_ + to_column, Int64GetDatum(to));
    sorter_.add();
    count_++;
}

void IntervalIndex::fill_pages()
{
    while (TupleTableSlot *row = sorter_.next()) {
        const auto added = [&](int column) { return DatumGetInt64(row->tts_values[width_ + column]); };
        MinimalTuple tuple = ExecFetchSlotMinimalTuple(row, nullptr);
        const Entry entry{{added(hash_column), added(level_column), added(from_column)},
                          added(to_column),
                          sizeof(Entry) + MAXALIGN(tuple->t_len)};
        appendBinaryStringInfo(&buffer_, reinterpret_cast<const char *>(&entry), sizeof(entry));
        appendBinaryStringInfo(&buffer_, reinterpret_cast<const char *>(tuple), static_cast<int>(tuple->t_len));
        appendStringInfoSpaces(&buffer_, static_cast<int>(MAXALIGN(tuple->t_len) - tuple->t_len));
        if (buffer_.len >= page_size)
            store_page();
    }
    if (buffer_.len > 0)
        store_page();
    sorter_.close();
}

void IntervalIndex::store_page()
{
    Page page{reinterpret_cast<const Entry *>(buffer_.data)->key, static_cast<Size>(buffer_.len), nullptr, 0, 0};
    // The allocator rounds each page up to a power of two.
    memory_used_ += 2 * page.size;
    if (memory_used_ <= static_cast<Size>(work_mem) * 1024) {
        page.bytes = static_cast<char *>(memcpy(palloc(page.size), buffer_.data, page.size));
    } else {
        if (file_ == nullptr)
            file_ = BufFileCreateTemp(false);
        BufFileTell(file_, &page.file_number, &page.offset);
        BufFileWrite(file_, buffer_.data, page.size);
    }
    pages_.push(page);
    resetStringInfo(&buffer_);
}

void IntervalIndex::load_page(int number)
{
    const Page &page = pages_[number];
    // The buffer has held every page before, so it is large enough.
    if (page.bytes == nullptr && std::exchange(buffered_page_, number) != number &&
        (BufFileSeek(file_, page.file_number, page.offset, SEEK_SET) != 0 ||
         BufFileRead(file_, buffer_.data, page.size) != page.size))
        ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("could not read a temporary file of cdc_scd"));
    page_ = number;
    position_ = page.bytes != nullptr ? page.bytes : buffer_.data;
    page_end_ = position_ + page.size;
}

const IntervalIndex::Entry *IntervalIndex::entry() const
{
    return position_ < page_end_ ? reinterpret_cast<const Entry *>(position_) : nullptr;
}

void IntervalIndex::advance()
{
    position_ += entry()->size;
    if (position_ == page_end_ && page_ + 1 < pages_.size())
        load_page(page_ + 1);
}

// Forwards only.
void IntervalIndex::seek(Key key)
{
    const auto starts_earlier = [&](const Page &page) { return page.first < key; };
    const auto later = std::partition_point(pages_.begin() + page_ + 1, pages_.end(), starts_earlier) - pages_.begin();
    if (const int number = std::max(0, static_cast<int>(later) - 1); number > page_)
        load_page(number);
    while (entry() != nullptr && entry()->key < key)
        advance();
}

void IntervalIndex::find(uint64 hash, int64 point, Callback<void(TupleTableSlot *)> visit)
{
    if (empty())
        return;
    if (!std::exchange(is_filled_, true))
        in_context(context_, [&] { fill_pages(); });

    const auto wanted = static_cast<int64>(hash);
    page_ = -1;
    seek({wanted, 0, 0});
    for (const Entry *found; (found = entry()) != nullptr && found->key.hash == wanted;) {
        const int64 level = found->key.level;
        if (const int64 block = point >> level << level; found->key.from < block) {
            seek({wanted, level, block});
        } else if (found->key.from > point) {
            seek({wanted, level + 1, 0});
        } else {
            if (point < found->to) {
                ExecStoreMinimalTuple(reinterpret_cast<MinimalTuple>(const_cast<Entry *>(found) + 1), output_, false);
                slot_getsomeattrs(output_, width_);
                visit(output_);
            }
            advance();
        }
    }
}

void IntervalIndex::close()
{
    if (!std::exchange(is_filled_, true))
        sorter_.close();
    if (file_ != nullptr)
        BufFileClose(std::exchange(file_, nullptr));
}

} // namespace cdc::pg
