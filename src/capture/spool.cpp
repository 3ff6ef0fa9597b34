#include "capture/spool.h"

namespace cdc::capture {
namespace {

constexpr Size header_size = MAXALIGN(sizeof(Size));
constexpr Size first_capacity = 1024;
constexpr Size transfer_size = 256 * 1024;

Size stored_size(const char *header)
{
    return header_size + MAXALIGN(*reinterpret_cast<const Size *>(header));
}

// Returns how many bytes were whole records.
Size visit_records(const char *bytes, Size size, Callback<void(const char *, Size)> visit)
{
    Size done = 0;
    while (size - done >= header_size && size - done >= stored_size(bytes + done)) {
        CHECK_FOR_INTERRUPTS();
        visit(bytes + done + header_size, *reinterpret_cast<const Size *>(bytes + done));
        done += stored_size(bytes + done);
    }
    return done;
}

} // namespace

char *Spool::append(Size size)
{
    // Once there is a file, a short tail that stays in the processor's cache is quicker than a long one.
    if (file_ >= 0 && tail_size_ >= transfer_size)
        write_tail();
    const Size needed = tail_size_ + header_size + MAXALIGN(size);
    if (needed > tail_capacity_) {
        const Size capacity = std::max({needed, first_capacity, tail_capacity_ + tail_capacity_ / 2});
        tail_ = static_cast<char *>(tail_ == nullptr ? MemoryContextAllocHuge(TopTransactionContext, capacity)
                                                     : repalloc_huge(tail_, capacity));
        tail_capacity_ = capacity;
    }
    char *header = tail_ + std::exchange(tail_size_, needed);
    memset(tail_ + needed - MAXIMUM_ALIGNOF, 0, MAXIMUM_ALIGNOF);
    *reinterpret_cast<Size *>(header) = size;
    return header + header_size;
}

void Spool::cut_back(Offset offset)
{
    Assert(offset >= 0 && offset <= end());
    file_size_ = std::min(file_size_, offset);
    tail_size_ = offset - file_size_;
}

void Spool::write_tail()
{
    if (file_ < 0 && tail_size_ > 0) {
        ResourceOwner outer = std::exchange(CurrentResourceOwner, TopTransactionResourceOwner);
        PrepareTempTablespaces();
        file_ = OpenTemporaryFile(false);
        CurrentResourceOwner = outer;
    }
    for (Size done = 0; done < tail_size_;) {
        const int size = static_cast<int>(std::min(tail_size_ - done, transfer_size));
        const auto written =
            FileWrite(file_, tail_ + done, size, file_size_ + static_cast<Offset>(done), WAIT_EVENT_BUFFILE_WRITE);
        if (written <= 0)
            ereport(ERROR, errcode_for_file_access(),
                    errmsg("could not write captured changes to a temporary file: %m"),
                    errhint("Free space in the temporary tablespace, or commit in smaller steps."));
        done += written;
    }

    file_size_ += static_cast<Offset>(std::exchange(tail_size_, 0));
}

void Spool::spill()
{
    write_tail();
    if (tail_ != nullptr)
        pfree(tail_);
    tail_ = nullptr;
    tail_capacity_ = 0;
}

void Spool::read(char *into, Size size, Offset offset) const
{
    for (Size done = 0; done < size;) {
        const auto got = FileRead(file_, into + done, static_cast<int>(std::min(size - done, transfer_size)),
                                  offset + static_cast<Offset>(done), WAIT_EVENT_BUFFILE_READ);
        if (got <= 0)
            ereport(ERROR, errcode_for_file_access(),
                    errmsg("could not read captured changes from a temporary file: %m"));
        done += got;
    }
}

void Spool::read_from(Offset offset, Callback<void(const char *, Size)> visit) const
{
    for (Size wanted = transfer_size; offset < file_size_;) {
        const Size size = std::min(wanted, static_cast<Size>(file_size_ - offset));
        auto *chunk = static_cast<char *>(MemoryContextAllocHuge(CurrentMemoryContext, size));
        read(chunk, size, offset);
        const Size done = visit_records(chunk, size, visit);
        wanted = done == 0 ? stored_size(chunk) : transfer_size;
        offset += static_cast<Offset>(done);
        pfree(chunk);
    }
    if (offset < end())
        visit_records(tail_ + (offset - file_size_), end() - offset, visit);
}

void Spool::close_file()
{
    if (file_ >= 0)
        FileClose(std::exchange(file_, -1));
}

} // namespace cdc::capture
