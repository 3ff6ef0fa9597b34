// The extension's own locks. They show in pg_locks as advisory locks, with tags that SQL cannot take.
#pragma once

#include "pg/memory.h"

namespace cdc::catalog {

enum class Lock : uint16 {
    Counter = 0xCDC0, // by sequence, for an instant; shared to draw, exclusive to draw and hold back
    Commit,           // by capture; shared, from drawing a version to the end of the commit
    Floor,            // by capture and version; shared, by a transaction that draws a version and goes on
    Capture,          // by source; exclusive, to change a capture's records
    Readers,          // by capture; shared to add a flow, exclusive to purge or to remove the capture
    Release,          // by capture; exclusive, to remove one of its flows
    Flow,             // by target; exclusive, for a batch or to change a flow's records
    Audit,            // by flow; exclusive, to record a failure or to remove audit rows
    Restore,          // by program name; shared, for the rest of a session that has restored the catalog
    Erasure,          // by relation; exclusive to erase from it, shared to add a flow anywhere downstream
};

inline LOCKTAG lock_tag(Lock lock, uint32 object, uint32 detail = 0)
{
    LOCKTAG tag;
    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, object, detail, static_cast<uint16>(lock));
    return tag;
}

// Until the transaction ends.
inline void take_lock(Lock lock, uint32 object, LOCKMODE mode, uint32 detail = 0)
{
    const LOCKTAG tag = lock_tag(lock, object, detail);
    LockAcquire(&tag, mode, false, false);
}

inline bool try_lock(Lock lock, uint32 object, LOCKMODE mode)
{
    const LOCKTAG tag = lock_tag(lock, object);
    return LockAcquire(&tag, mode, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

struct Wanted {
    LOCKTAG tag;
    LOCKMODE mode;
};

// Never waits for one while holding another, so that whoever needs only one of them is not held up. Starts with the
// first.
void lock_together(const Vec<Wanted> &locks);

} // namespace cdc::catalog
