#include "capture/transaction.h"

#include "capture/flush.h"
#include "catalog/store.h"
#include "pg/error.h"

namespace cdc::capture {
namespace {

struct Transaction {
    Vec<Buffer *> buffers;
    Buffer *last_used = nullptr;
    Size memory_used = 0;
};

enum class Occasion { Early, Commit, Prepare };

// In TopTransactionContext. Null until the transaction captures something.
Transaction *current = nullptr;
// Set once our own callback has run, for another extension's callback that writes after it.
std::optional<Occasion> ending;

Buffer *find_buffer(int32 capture_id)
{
    if (current == nullptr)
        return nullptr;
    if (current->last_used != nullptr && current->last_used->capture_id() == capture_id)
        return current->last_used;
    Buffer **found = current->buffers.find([&](Buffer *buffer) { return buffer->capture_id() == capture_id; });
    return found != nullptr ? *found : nullptr;
}

Buffer *buffer_for(int32 capture_id, Oid change_table)
{
    Buffer *buffer = find_buffer(capture_id);
    if (buffer == nullptr) {
        // Any wait for this lock is better had now than in the commit.
        LockRelationOid(change_table, RowExclusiveLock);
        in_context(TopTransactionContext, [&] {
            if (current == nullptr)
                current = make<Transaction>();
            buffer = current->buffers.push(make<Buffer>(capture_id, change_table));
        });
    }
    return current->last_used = buffer;
}

void spill_all()
{
    for (Buffer *buffer : current->buffers) {
        const Size used = buffer->spool().memory_used();
        buffer->spool().spill();
        current->memory_used -= used;
    }
}

// While a statement is still changing the table, some of its changes have not reached us. While a key check is
// pending, two rows may share a key. Either way, the changes so far are not a state that the table was ever in.
bool is_unsettled(Oid leaf)
{
    if (!AfterTriggerPendingOnRel(leaf))
        return false;
    Relation table = table_open(leaf, AccessShareLock);
    bool unsettled = table->rd_refcnt > 1;
    for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; i++)
        unsettled = unsettled || table->trigdesc->triggers[i].tgfoid == F_UNIQUE_KEY_RECHECK;
    table_close(table, AccessShareLock);
    return unsettled;
}

bool must_wait_for_commit(const Buffer &buffer)
{
    const Vec<CaptureLeaf> leaves = catalog::select<CaptureLeaf>("by_capture", buffer.capture_id());
    return leaves.find([](const CaptureLeaf &leaf) { return is_unsettled(leaf.leaf); }) != nullptr;
}

// Returns whether code of the user's may have run.
bool stamp(Occasion occasion)
{
    Vec<Buffer *> due;
    Vec<int32> to_lock;
    for (Buffer *buffer : current->buffers) {
        if (!buffer->has_unwritten() || (occasion == Occasion::Early && must_wait_for_commit(*buffer)))
            continue;
        LockRelationOid(buffer->change_table(), RowExclusiveLock);
        // This transaction may have dropped it.
        if (!pg::exists(buffer->change_table()))
            continue;
        due.push(buffer);
        if (!buffer->holds_back())
            to_lock.push(buffer->capture_id());
    }
    if (due.empty() || !catalog::is_installed())
        return false;

    const Stamp drawn = occasion == Occasion::Commit ? draw_for_commit(to_lock) : draw_and_hold_back(to_lock);
    for (Buffer *buffer : due) {
        if (occasion != Occasion::Commit)
            buffer->mark_holding_back();
    }
    return flush(due, drawn);
}

// A change table's triggers may write to tracked tables, queue deferred triggers and leave cursors open. The server has
// dealt with those already, so we do it again.
void stamp_until_settled(Occasion occasion)
{
    constexpr int most_rounds = 100;
    for (int round = 0; stamp(occasion); round++) {
        if (round == most_rounds)
            fail(ERRCODE_STATEMENT_TOO_COMPLEX, "the triggers of change tables keep causing new changes",
                 "Look for one that writes to its own source.");
        do {
            AfterTriggerFireDeferred();
        } while (PreCommit_Portals(occasion == Occasion::Prepare));
    }
}

void finish(Occasion occasion)
{
    // A COMMIT in a procedure comes in the procedure's memory, which outlasts it.
    if (current != nullptr)
        in_context(TopTransactionContext, [&] { stamp_until_settled(occasion); });
    ending = occasion;
    if (current == nullptr)
        return;
    for (Buffer *buffer : current->buffers)
        buffer->spool().close_file();
}

// A callback that is registered while the server runs the others is not run with them. It is too late for an error.
void warn_if_never_finished()
{
    if (current != nullptr && !ending)
        warn("changes were not captured, because cdc_scd was first loaded during this commit",
             "Add cdc_scd to session_preload_libraries, and call cdc_scd.repair() on the flows of the tables written.");
}

void on_transaction(XactEvent event, void *)
{
    if (event == XACT_EVENT_PRE_COMMIT) {
        finish(Occasion::Commit);
    } else if (event == XACT_EVENT_PRE_PREPARE) {
        finish(Occasion::Prepare);
    } else if (event != XACT_EVENT_PARALLEL_PRE_COMMIT) {
        if (event != XACT_EVENT_ABORT)
            warn_if_never_finished();
        current = nullptr;
        ending.reset();
    }
}

void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *)
{
    if (current == nullptr)
        return;
    for (Buffer *buffer : current->buffers) {
        if (event == SUBXACT_EVENT_COMMIT_SUB)
            buffer->commit_subtransaction(id, parent);
        else if (event == SUBXACT_EVENT_ABORT_SUB)
            buffer->abort_subtransaction(id);
    }
}

} // namespace

void install_transaction_callbacks()
{
    RegisterXactCallback(on_transaction, nullptr);
    RegisterSubXactCallback(on_subtransaction, nullptr);
}

void buffer_change(int32 capture_id, Oid change_table, TupleTableSlot *row, Command command)
{
    Buffer *buffer = buffer_for(capture_id, change_table);
    const Size used = buffer->spool().memory_used();
    buffer->add(row, command);
    current->memory_used += buffer->spool().memory_used() - used;

    if (ending && Change{row}.type() != ChangeType::Preimage)
        stamp(*ending);
    else if (!ending && current->memory_used > static_cast<Size>(work_mem) * 1024)
        spill_all();
}

void stamp_early()
{
    if (current == nullptr)
        return;
    with_scratch_memory([] { stamp(Occasion::Early); });
    CommandCounterIncrement();
}

bool has_unwritten_changes(int32 capture_id)
{
    const Buffer *buffer = find_buffer(capture_id);
    return buffer != nullptr && buffer->has_unwritten();
}

void scan_unwritten_changes(int32 capture_id, Callback<void(Change)> visit)
{
    if (!has_unwritten_changes(capture_id))
        return;
    const Buffer *buffer = find_buffer(capture_id);
    TupleDesc shape = make_change_slot(buffer->change_table())->tts_tupleDescriptor;
    TupleTableSlot *row = MakeSingleTupleTableSlot(shape, &TTSOpsHeapTuple);
    MemoryContext scratch = new_context();
    buffer->for_each_unwritten(shape, [&](HeapTuple tuple, int64) {
        slot_getallattrs(ExecStoreHeapTuple(tuple, row, false));
        per_row(scratch, [&] { visit(Change{row}); });
    });
    MemoryContextDelete(scratch);
}

} // namespace cdc::capture
