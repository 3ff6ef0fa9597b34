#include "pg/sequence.h"

#include "pg/error.h"
#include "pg/relation.h"

namespace cdc::pg {
namespace {

// One WAL record covers so many further steps, as with nextval().
constexpr int64 steps_logged_ahead = 32;

struct LockedPage {
    LockedPage(Relation sequence, int mode) : buffer(ReadBuffer(sequence, 0)), page(BufferGetPage(buffer))
    {
        LockBuffer(buffer, mode);
        ItemId item = PageGetItemId(page, FirstOffsetNumber);
        row.t_data = reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item));
        row.t_len = ItemIdGetLength(item);
        state = reinterpret_cast<Form_pg_sequence_data>(GETSTRUCT(&row));
    }

    int64 value() const { return state->last_value - (state->is_called ? 0 : 1); }

    void set(int64 value, int64 covered_steps) const
    {
        state->last_value = value;
        state->log_cnt = covered_steps;
        state->is_called = true;
    }

    // Whoever locks the page next must read a later time.
    void release_after(TimestampTz time) const
    {
        while (GetCurrentTimestamp() == time)
            continue;
        UnlockReleaseBuffer(buffer);
    }

    Buffer buffer;
    Page page;
    HeapTupleData row{};
    Form_pg_sequence_data state = nullptr;
};

Relation open_sequence(Oid oid, LOCKMODE mode)
{
    Relation sequence = relation_open(oid, mode);
    if (sequence->rd_rel->relkind != RELKIND_SEQUENCE)
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is not a sequence", qualified_name(oid)),
             "Give the extension's own sequence its name back.");
    return sequence;
}

int64 greatest_value(Oid sequence)
{
    HeapTuple tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(sequence));
    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for sequence %u", sequence);
    const int64 greatest = reinterpret_cast<Form_pg_sequence>(GETSTRUCT(tuple))->seqmax;
    ReleaseSysCache(tuple);
    return greatest;
}

// Recovery makes the page anew from the row as it is now.
void log_page(Relation sequence, const LockedPage &locked)
{
    xl_seq_rec record = sequence_record(sequence);
    XLogBeginInsert();
    XLogRegisterBuffer(0, locked.buffer, REGBUF_WILL_INIT);
    XLogRegisterData(reinterpret_cast<char *>(&record), sizeof(record));
    XLogRegisterData(reinterpret_cast<char *>(locked.row.t_data), locked.row.t_len);
    const XLogRecPtr end = XLogInsert(RM_SEQ_ID, XLOG_SEQ_LOG);
    PageSetLSN(locked.page, end);
}

} // namespace

Tick read_sequence(Oid sequence)
{
    Relation relation = open_sequence(sequence, AccessShareLock);
    const LockedPage locked(relation, BUFFER_LOCK_SHARE);
    const Tick tick{locked.value(), GetCurrentTimestamp()};
    locked.release_after(tick.time);
    relation_close(relation, NoLock);
    return tick;
}

Tick advance_sequence(Oid sequence)
{
    Relation relation = open_sequence(sequence, RowExclusiveLock);
    const int64 greatest = greatest_value(sequence);
    // Only a transaction with an id flushes the WAL when it commits.
    GetTopTransactionId();

    const LockedPage locked(relation, BUFFER_LOCK_EXCLUSIVE);
    const TimestampTz time = GetCurrentTimestamp();
    if (locked.value() >= greatest) {
        locked.release_after(time);
        fail(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED, psprintf("%s has run out of values", qualified_name(sequence)),
             "Raise its MAXVALUE with ALTER SEQUENCE.");
    }
    const int64 value = locked.value() + 1;

    START_CRIT_SECTION();
    // First, so that a checkpoint which begins after the test below writes the page.
    MarkBufferDirty(locked.buffer);
    int64 covered = locked.state->is_called ? locked.state->log_cnt - 1 : -1;
    if (RelationNeedsWAL(relation) && (covered < 0 || PageGetLSN(locked.page) <= GetRedoRecPtr())) {
        covered = std::min(steps_logged_ahead, greatest - value);
        locked.set(value + covered, 0);
        log_page(relation, locked);
    }
    locked.set(value, std::max<int64>(covered, 0));
    END_CRIT_SECTION();

    locked.release_after(time);
    relation_close(relation, NoLock);
    return {value, time};
}

void flush_sequence(Oid sequence)
{
    Relation relation = open_sequence(sequence, AccessShareLock);
    const LockedPage locked(relation, BUFFER_LOCK_SHARE);
    const XLogRecPtr written = PageGetLSN(locked.page);
    UnlockReleaseBuffer(locked.buffer);
    relation_close(relation, NoLock);
    XLogFlush(written);
}

} // namespace cdc::pg
