#include "capture/versions.h"

#include "catalog/counter.h"
#include "catalog/locks.h"
#include "pg/error.h"

namespace cdc::capture {
namespace {

using catalog::Lock;

catalog::Counter version_counter()
{
    return catalog::Counter("version_counter");
}

Stamp stamp_of(pg::Tick tick)
{
    return {tick.value, tick.time};
}

// A lock tag has room for the low half of a version only, which is enough this close to the counter.
Version expand_floor(uint32 low_half, Version counter)
{
    return counter - static_cast<int32>(static_cast<uint32>(counter) - low_half);
}

} // namespace

Floors::Floors(Own own)
{
    const LOCKTAG wanted = catalog::lock_tag(Lock::Floor, 0);
    with_scratch_memory([&] {
        const LockData *locks = GetLockStatusData();
        for (int i = 0; i < locks->nelements; i++) {
            const LockInstanceData &lock = locks->locks[i];
            LOCKTAG tag = lock.locktag;
            const Floor floor{std::exchange(tag.locktag_field2, 0), std::exchange(tag.locktag_field3, 0)};
            if (memcmp(&tag, &wanted, sizeof(tag)) == 0 && (own == Own::Open || lock.pid != MyProcPid))
                floors_.push(floor);
        }
    });
}

Version Floors::limit(int32 capture_id, Version version) const
{
    Version lowest = version;
    for (const Floor &floor : floors_) {
        if (floor.capture_id == static_cast<uint32>(capture_id))
            lowest = std::min(lowest, expand_floor(floor.low_half, version));
    }
    return lowest;
}

Stamp draw_for_commit(const Vec<int32> &captures)
{
    for (const int32 capture : captures)
        catalog::take_lock(Lock::Commit, capture, ShareLock);
    return stamp_of(version_counter().draw());
}

Stamp draw_and_hold_back(const Vec<int32> &captures)
{
    return stamp_of(version_counter().draw_after([&](Version last) {
        for (const int32 capture : captures)
            catalog::take_lock(Lock::Floor, capture, ShareLock, static_cast<uint32>(last));
    }));
}

Version draw_marker()
{
    return catalog::draw_number(version_counter());
}

Version last_drawn()
{
    return version_counter().read();
}

Horizon wait_for_horizon(const Vec<int32> &captures, Own own)
{
    if (RecoveryInProgress())
        fail(ERRCODE_READ_ONLY_SQL_TRANSACTION, "a standby cannot tell which versions are final",
             "Make this call on the primary.");

    const Stamp noted = stamp_of(version_counter().note());
    for (const int32 capture : captures)
        WaitForLockers(catalog::lock_tag(Lock::Commit, capture), ExclusiveLock, false);
    const Floors floors(own);
    Version version = noted.version;
    for (const int32 capture : captures)
        version = floors.limit(capture, version);
    return {version, noted.time, version < noted.version};
}

Horizon wait_for_horizon(Span<Capture> captures)
{
    Vec<int32> ids;
    for (const Capture &capture : captures)
        ids.push(capture.id);
    return wait_for_horizon(ids, Own::Final);
}

Version durable_horizon(int32 capture_id)
{
    const Version version = wait_for_horizon({capture_id}, Own::Open).version;
    version_counter().flush();
    return version;
}

bool is_counter_behind(const Capture &capture)
{
    return last_drawn() < capture.created_version;
}

} // namespace cdc::capture
