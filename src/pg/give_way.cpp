#include "pg/give_way.h"

#include "pg/error.h"
#include "pg/relation.h"
#include "pg/session.h"

namespace cdc::pg {
namespace {

// Two ticks and a rollback stay well under a second.
constexpr int tick_milliseconds = 200;

struct Watched {
    Oid relation;
    // The transaction's own statements have locked it, so undoing our work would free nobody.
    bool hopeless;
};

// What the timer's signal handler shares with the rest.
struct Watch {
    bool running = false;
    bool was_waiting = false;
    LOCKTAG awaited{};
    LOCKMODE awaited_mode = NoLock;
    // Set when the handler has cancelled the wait.
    volatile Oid contested = InvalidOid;
};

Watch watch;
std::optional<TimeoutId> timer;
// In TopTransactionContext.
Vec<Watched> *watched = nullptr;

Watched *find_watched(Oid relation)
{
    return watched != nullptr ? watched->find([&](const Watched &entry) { return entry.relation == relation; })
                              : nullptr;
}

// Whether we hold a lock on the relation, `weakest` or stronger, that conflicts with `wanted`.
bool blocks(Oid relation, LOCKMODE wanted, LOCKMODE weakest = AccessShareLock)
{
    for (LOCKMODE held = weakest; held <= AccessExclusiveLock; held++) {
        if (DoLockModesConflict(held, wanted) && holds_lock(lock_tag_of(relation), held))
            return true;
    }
    return false;
}

// A signal handler may take no lock, so this reads other sessions' state without one. A torn read costs one retry.
// Our own state is at rest while we wait.
Oid find_contested(bool stuck)
{
    for (uint32 i = 0; i < ProcGlobal->allProcCount; i++) {
        const volatile PGPROC &other = ProcGlobal->allProcs[i];
        const LOCK *lock = other.waitLock;
        const LOCKMODE wanted = other.waitLockMode;
        // Writers never stop coming, so they do not undo work that is moving from one short wait to the next.
        if (lock == nullptr || &other == MyProc || lock->tag.locktag_type != LOCKTAG_RELATION ||
            lock->tag.locktag_field1 != MyDatabaseId || !(stuck || wanted == AccessExclusiveLock))
            continue;
        const Watched *entry = find_watched(lock->tag.locktag_field2);
        if (entry != nullptr && !entry->hopeless && blocks(entry->relation, wanted))
            return entry->relation;
    }
    return InvalidOid;
}

void on_tick()
{
    const LOCK *lock = MyProc->waitLock;
    const bool waited = std::exchange(watch.was_waiting, lock != nullptr);
    if (lock != nullptr && !QueryCancelPending) {
        const bool stuck = memcmp(&watch.awaited, &lock->tag, sizeof(LOCKTAG)) == 0;
        watch.awaited = lock->tag;
        watch.awaited_mode = MyProc->waitLockMode;
        watch.contested = waited ? find_contested(stuck) : InvalidOid;
        if (OidIsValid(watch.contested)) {
            QueryCancelPending = InterruptPending = 1;
            return;
        }
    }
    enable_timeout_after(*timer, tick_milliseconds);
}

void stop_watching()
{
    disable_timeout(*timer, false);
    watch.running = false;
    // The wait may have ended just before it was cancelled.
    if (OidIsValid(watch.contested))
        QueryCancelPending = 0;
}

// Returns false if the body was undone to let another session through.
bool run_watched(Action body)
{
    if (!timer)
        timer = RegisterTimeout(USER_TIMEOUT, on_tick);
    ErrorData *error = attempt_catching_cancel([&] {
        watch = {true};
        enable_timeout_after(*timer, tick_milliseconds);
        PG_TRY();
        {
            body();
        }
        PG_FINALLY();
        {
            stop_watching();
        }
        PG_END_TRY();
    });
    if (error == nullptr)
        return true;
    if (!OidIsValid(watch.contested) || !same_text(error->message_id, "canceling statement due to user request"))
        ReThrowError(error);
    return false;
}

// If an earlier batch of this transaction holds the lock too, only the transaction's end can free it.
void require_freed(Oid relation)
{
    if (blocks(relation, AccessExclusiveLock, RowShareLock))
        find_watched(relation)->hopeless = true;
    else if (blocks(relation, AccessExclusiveLock))
        fail(ERRCODE_LOCK_NOT_AVAILABLE,
             psprintf("cdc_scd gave way to a migration that was waiting for this transaction's lock on %s",
                      qualified_name(relation)),
             "Try again. With one call to a transaction, or with CALL cdc_scd.run(), that happens by itself.",
             "The call was itself waiting for a lock, and the application would have queued behind both.");
}

} // namespace

void giving_way(Action body)
{
    if (watch.running) {
        with_scratch_memory(body);
        return;
    }
    std::optional<Watch> interrupted;
    const auto attempt = [&] {
        // Starting again at once would run into the same lock.
        if (interrupted) {
            LockAcquire(&interrupted->awaited, interrupted->awaited_mode, false, false);
            LockRelease(&interrupted->awaited, interrupted->awaited_mode, false);
        }
        with_scratch_memory(body);
    };
    while (!run_watched(attempt)) {
        require_freed(watch.contested);
        interrupted = watch;
    }
}

void give_way_on(Oid relation)
{
    if (watched == nullptr) {
        in_context(TopTransactionContext, [] {
            auto *forget = make<MemoryContextCallback>();
            forget->func = [](void *) { watched = nullptr; };
            MemoryContextRegisterResetCallback(TopTransactionContext, forget);
            watched = make<Vec<Watched>>();
        });
    }
    if (find_watched(relation) == nullptr)
        watched->push({relation, false});
}

void lock_giving_way(Oid relation, LOCKMODE mode)
{
    give_way_on(relation);
    lock_existing(relation, mode);
}

void lock_input(Oid relation)
{
    if (!OidIsValid(relation))
        return;
    give_way_on(relation);
    LockRelationOid(relation, AccessShareLock);
}

} // namespace cdc::pg
