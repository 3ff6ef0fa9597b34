#include "capture/restoring.h"

#include "capture/versions.h"
#include "catalog/locks.h"
#include "catalog/store.h"
#include "pg/session.h"

namespace cdc::capture {
namespace {

// The sessions of one program share it. Each psql works alone, and may stay open long after its restore.
LOCKTAG program_tag()
{
    const auto *name = reinterpret_cast<const unsigned char *>(application_name);
    return catalog::lock_tag(catalog::Lock::Restore, hash_bytes(name, static_cast<int>(strlen(application_name))),
                             same_text(application_name, "psql") ? MyProcPid : 0);
}

bool has_set_counter()
{
    const Oid counter = catalog::relation_oid("version_counter");
    return pg::attempt([&] { DirectFunctionCall1(currval_oid, ObjectIdGetDatum(counter)); }) == nullptr;
}

bool is_restore_worker()
{
    if (!pg::has_dump_settings())
        return false;
    // A session that has restored both the catalog and the counter may have run a script, and go on to real changes.
    const LOCKTAG tag = program_tag();
    if (pg::holds_lock(tag, ShareLock) && (same_text(application_name, "pg_restore") || !has_set_counter()))
        return true;
    // This mode conflicts with the holders, and not with others who look.
    if (LockAcquire(&tag, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
        return true;
    LockRelease(&tag, RowExclusiveLock, false);
    return false;
}

} // namespace

void note_restore()
{
    if (!pg::has_dump_settings())
        return;
    const LOCKTAG tag = program_tag();
    LockAcquire(&tag, ShareLock, true, false);
    // So that has_set_counter tells of this restore.
    ResetSequenceCaches();
}

bool being_restored(const Capture &capture)
{
    return is_counter_behind(capture) || is_restore_worker();
}

} // namespace cdc::capture
