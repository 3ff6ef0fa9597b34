// An append-only list of records that can be cut back: a temporary file, then a tail in memory.
// It lives as long as the top transaction.
#pragma once

#include "pg/memory.h"

namespace cdc::capture {

class Spool {
public:
    using Offset = int64;

    // Returns aligned room for one record, valid until the next call.
    char *append(Size size);
    Offset end() const { return file_size_ + static_cast<Offset>(tail_size_); }
    Size memory_used() const { return tail_capacity_; }
    // Cannot fail, so it is safe during an abort.
    void cut_back(Offset offset);
    // Moves the tail to the file, and frees its memory.
    void spill();

    void read_from(Offset offset, Callback<void(const char *, Size)> visit) const;
    void close_file();

private:
    void write_tail();
    void read(char *into, Size size, Offset offset) const;

    File file_ = -1;
    Offset file_size_ = 0;
    char *tail_ = nullptr;
    Size tail_size_ = 0;
    Size tail_capacity_ = 0;
};

} // namespace cdc::capture
