#include "catalog/counter.h"

#include "catalog/locks.h"
#include "catalog/store.h"
#include "pg/error.h"

namespace cdc::catalog {
namespace {

void wait_ignoring_lock_timeout(const LOCKTAG &tag, LOCKMODE mode)
{
    const int timeout = std::exchange(LockTimeout, 0);
    PG_TRY();
    {
        LockAcquire(&tag, mode, false, false);
    }
    PG_FINALLY();
    {
        LockTimeout = timeout;
    }
    PG_END_TRY();
}

} // namespace

Counter::Counter(const char *name) : sequence_(relation_oid(name)) {}

// The library of 0.1.0, which older sessions may still run, takes this lock exclusively to read and set the value.
pg::Tick Counter::with_lock(LOCKMODE mode, Callback<pg::Tick()> body) const
{
    const LOCKTAG tag = lock_tag(Lock::Counter, sequence_);
    if (LockAcquire(&tag, mode, false, true) == LOCKACQUIRE_NOT_AVAIL)
        wait_ignoring_lock_timeout(tag, mode);
    const pg::Tick tick = body();
    LockRelease(&tag, mode, false);
    return tick;
}

pg::Tick Counter::note() const
{
    return with_lock(ShareLock, [&] { return pg::read_sequence(sequence_); });
}

pg::Tick Counter::draw() const
{
    return with_lock(ShareLock, [&] { return pg::advance_sequence(sequence_); });
}

pg::Tick Counter::draw_after(Callback<void(int64)> announce) const
{
    return with_lock(ExclusiveLock, [&] {
        announce(read());
        return pg::advance_sequence(sequence_);
    });
}

int64 draw_number(const Counter &counter)
{
    require_writable();
    return counter.draw().value;
}

int64 new_batch_id()
{
    return draw_number(Counter("batch_counter"));
}

int32 new_object_id()
{
    return static_cast<int32>(draw_number(Counter("object_counter")));
}

} // namespace cdc::catalog
