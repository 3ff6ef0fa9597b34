#include "catalog/locks.h"

namespace cdc::catalog {

void lock_together(const Vec<Wanted> &locks)
{
    for (int awaited = 0;;) {
        LockAcquire(&locks[awaited].tag, locks[awaited].mode, false, false);
        const int refused = locks.index_if([&](const Wanted &lock) {
            return &lock != &locks[awaited] && LockAcquire(&lock.tag, lock.mode, false, true) == LOCKACQUIRE_NOT_AVAIL;
        });
        if (refused == locks.size())
            break;
        for (int i = 0; i < locks.size(); i++) {
            if (i < refused || i == awaited)
                LockRelease(&locks[i].tag, locks[i].mode, false);
        }
        awaited = refused;
        CHECK_FOR_INTERRUPTS();
    }
    AcceptInvalidationMessages();
}

} // namespace cdc::catalog
