// Counters that never go back. They are sequences, so that they are dumped and survive a crash.
#pragma once

#include "pg/memory.h"
#include "pg/sequence.h"

namespace cdc::catalog {

class Counter {
public:
    explicit Counter(const char *name);

    int64 read() const { return pg::read_sequence(sequence_).value; }
    // The same, at a time before that of every later draw.
    pg::Tick note() const;
    pg::Tick draw() const;
    // Nobody draws or notes between `announce` and the draw. It gets the present value, and must not wait for anything.
    pg::Tick draw_after(Callback<void(int64)> announce) const;
    void flush() const { pg::flush_sequence(sequence_); }

private:
    pg::Tick with_lock(LOCKMODE mode, Callback<pg::Tick()> body) const;

    Oid sequence_;
};

// For a caller that has yet to write anything.
int64 draw_number(const Counter &counter);
int64 new_batch_id();
int32 new_object_id();

// A batch's id, drawn when it is first needed, so that a batch with nothing to do writes nothing.
class BatchId {
public:
    int64 get()
    {
        if (!drawn_)
            drawn_ = new_batch_id();
        return *drawn_;
    }

private:
    std::optional<int64> drawn_;
};

} // namespace cdc::catalog
