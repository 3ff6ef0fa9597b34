// Rows that each have a hash and a range of numbers, found by a hash and a number in the range. Spills past work_mem.
//
// Each range is filed under the smallest aligned block of 2^level numbers that holds it. All ranges of a block cover
// its middle, so a lookup reads one block per level, however many ranges a hash has one after the other.
#pragma once

#include "pg/sorter.h"

namespace cdc::pg {

class IntervalIndex {
public:
    explicit IntervalIndex(const Vec<Type> &types);

    // Fill in the slot's first columns, then call add. The range is from `from`, which is not negative, to before `to`.
    TupleTableSlot *begin() { return input_ = sorter_.begin(); }
    void add(uint64 hash, int64 from = 0, int64 to = PG_INT64_MAX);
    bool empty() const { return count_ == 0; }

    // After the last add. `visit` must not look anything up in this index.
    void find(uint64 hash, int64 point, Callback<void(TupleTableSlot *)> visit);
    void close();

private:
    struct Key {
        int64 hash;
        int64 level;
        int64 from;

        bool operator<(const Key &other) const
        {
            return hash != other.hash     ? hash < other.hash
                   : level != other.level ? level < other.level
                                          : from < other.from;
        }
    };

    // Its row follows it.
    struct Entry {
        Key key;
        int64 to;
        Size size;
    };

    struct Page {
        Key first;
        Size size;
        // Null if it is in the file.
        char *bytes;
        int file_number;
        off_t offset;
    };

    void fill_pages();
    void store_page();
    void load_page(int number);
    const Entry *entry() const;
    void advance();
    void seek(Key key);

    MemoryContext context_ = CurrentMemoryContext;
    int width_;
    Sorter sorter_;
    TupleTableSlot *input_ = nullptr;
    TupleTableSlot *output_;
    int64 count_ = 0;
    bool is_filled_ = false;

    Vec<Page> pages_;
    Size memory_used_ = 0;
    BufFile *file_ = nullptr;
    // The page that is being filled, and later the one last read from the file.
    StringInfoData buffer_{};
    int buffered_page_ = -1;

    int page_ = -1;
    const char *position_ = nullptr;
    const char *page_end_ = nullptr;
};

} // namespace cdc::pg
