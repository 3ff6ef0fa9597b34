// Counters that never go back. They are sequences, but nextval() would change the application's lastval(), so they
// are read and set under a momentary lock instead.
#pragma once

#include "pg/memory.h"

namespace cdc::catalog {

class Counter {
public:
    explicit Counter(const char *name);

    int64 read() const;
    int64 draw() const;
    // Runs the body while nobody else can draw. It gets the present value, and must not wait for anything.
    void exclusively(Callback<void(int64)> body) const;
    // Only within exclusively.
    void set(int64 value) const;
    // Makes the present value survive a crash.
    void flush() const;

private:
    Oid sequence_;
};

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
