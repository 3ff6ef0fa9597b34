#include "pg/give_way.h"

#include "pg/error.h"
#include "pg/relation.h"
#include "pg/session.h"

namespace cdc::pg {
namespace {

// Two ticks and a rollback stay well under a second.
constexpr int tick_milliseconds = 200;

// What the transaction holds from before the running call, which undoing that call would not free.
struct Held {
    // The inputs of earlier batches, and after them those of the running call.
    Vec<Oid> inputs;
    int earlier_inputs = 0;
    // Found to be locked by the transaction's own statements.
    Vec<Oid> by_user;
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
Held *held = nullptr;

void begin_holding()
{
    if (held != nullptr)
        return;
    in_context(TopTransactionContext, [] {
        auto *forget = make<MemoryContextCallback>();
        forget->func = [](void *) { held = nullptr; };
        MemoryContextRegisterResetCallback(TopTransactionContext, forget);
        held = make<Held>();
    });
}

// Whether we hold a lock on the relation, `weakest` or stronger, that conflicts with `wanted`.
bool blocks(Oid relation, LOCKMODE wanted, LOCKMODE weakest = AccessShareLock)
{
    for (LOCKMODE mode = weakest; mode <= AccessExclusiveLock; mode++) {
        if (DoLockModesConflict(mode, wanted) && holds_lock(lock_tag_of(relation), mode))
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
        const Oid relation = lock->tag.locktag_field2;
        if (blocks(relation, wanted) && !held->by_user.contains(relation))
            return relation;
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
bool attempt_watched(Action body)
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

// If an earlier batch has locked the relation too, only the transaction's end frees it. If the user has, it is theirs
// to hold.
void deal_with_remaining_lock(Oid relation)
{
    if (!blocks(relation, AccessExclusiveLock))
        return;
    if (held->inputs.index_of(relation) < held->earlier_inputs && !blocks(relation, AccessExclusiveLock, RowShareLock))
        fail(ERRCODE_LOCK_NOT_AVAILABLE,
             psprintf("cdc_scd gave way to a migration that was waiting for this transaction's lock on %s",
                      qualified_name(relation)),
             "Try again. With one call to a transaction, or with CALL cdc_scd.run(), that happens by itself.",
             "The call was itself waiting for a lock, and the application would have queued behind both.");
    held->by_user.push(relation);
}

} // namespace

void giving_way(Action body)
{
    if (watch.running) {
        with_scratch_memory(body);
        return;
    }
    begin_holding();
    std::optional<Watch> interrupted;
    const auto attempt = [&] {
        // Starting again at once would run into the same lock.
        if (interrupted) {
            LockAcquire(&interrupted->awaited, interrupted->awaited_mode, false, false);
            LockRelease(&interrupted->awaited, interrupted->awaited_mode, false);
        }
        with_scratch_memory(body);
    };
    while (!attempt_watched(attempt)) {
        deal_with_remaining_lock(watch.contested);
        interrupted = watch;
    }
    held->earlier_inputs = held->inputs.size();
}

void note_input(Oid relation)
{
    begin_holding();
    if (!held->inputs.contains(relation))
        held->inputs.push(relation);
}

} // namespace cdc::pg
