// Reads and advances a sequence on its page. Unlike nextval(), that leaves the application's lastval() alone, needs no
// privilege, and can tell the time of each step.
#pragma once

#include "pg/server.h"

namespace cdc::pg {

struct Tick {
    int64 value;
    // Every later step has a later time, unless the clock is set back.
    TimestampTz time;
};

// The last value that was given out.
Tick read_sequence(Oid sequence);
// Adds one. After a crash the sequence may have gone further, but not back behind a commit that followed.
Tick advance_sequence(Oid sequence);
// Makes the present value survive a crash.
void flush_sequence(Oid sequence);

} // namespace cdc::pg
