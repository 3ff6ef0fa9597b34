#include "capture/buffer.h"

#include "pg/error.h"
#include "pg/relation.h"

namespace cdc::capture {
namespace {

// A heap tuple follows.
struct alignas(MAXIMUM_ALIGNOF) Entry {
    const Oid *column_types;
    CommandId command;
    int32 column_count;
};

void check_shape(const Entry &entry, TupleDesc shape, Oid change_table)
{
    for (int i = 0; i < entry.column_count; i++) {
        if (i >= shape->natts ||
            (!TupleDescAttr(shape, i)->attisdropped && TupleDescAttr(shape, i)->atttypid != entry.column_types[i]))
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("change table %s was altered while this transaction had changes for it",
                          pg::qualified_name(change_table)),
                 "Alter the source instead: its change table follows.");
    }
}

bool has_types(TupleDesc shape, const Oid *types, int count)
{
    bool same = shape->natts == count;
    for (int i = 0; same && i < count; i++)
        same = TupleDescAttr(shape, i)->atttypid == types[i];
    return same;
}

// As heap_form_tuple, but in place.
void form_tuple(TupleTableSlot *row, HeapTupleHeader tuple, Size header_size, Size data_size, bool has_null)
{
    TupleDesc shape = row->tts_tupleDescriptor;
    memset(tuple, 0, header_size + data_size);
    ItemPointerSetInvalid(&tuple->t_ctid);
    HeapTupleHeaderSetNatts(tuple, shape->natts);
    tuple->t_hoff = static_cast<uint8>(header_size);
    heap_fill_tuple(shape, row->tts_values, row->tts_isnull, reinterpret_cast<char *>(tuple) + header_size, data_size,
                    &tuple->t_infomask, has_null ? tuple->t_bits : nullptr);
}

} // namespace

void Buffer::before_change()
{
    const SubTransactionId current = GetCurrentSubTransactionId();
    Assert(savepoints_.empty() || savepoints_.back().id <= current);
    if (current != TopSubTransactionId && (savepoints_.empty() || savepoints_.back().id != current))
        savepoints_.push({current, spool_.end(), now_});
}

void Buffer::add(TupleTableSlot *row, Command command)
{
    TupleDesc shape = row->tts_tupleDescriptor;
    if (!has_types(shape, column_types_, column_count_)) {
        auto *types = static_cast<Oid *>(MemoryContextAlloc(TopTransactionContext, sizeof(Oid) * shape->natts));
        for (int i = 0; i < shape->natts; i++)
            types[i] = TupleDescAttr(shape, i)->atttypid;
        column_types_ = types;
        column_count_ = shape->natts;
    }
    before_change();
    const CommandId rank = command.nested ? std::max(command.id, now_.last_outer_command) : command.id;

    const bool has_null = memchr(row->tts_isnull, 1, shape->natts) != nullptr;
    const Size header_size = MAXALIGN(SizeofHeapTupleHeader + (has_null ? BITMAPLEN(shape->natts) : 0));
    const Size data_size = heap_compute_data_size(shape, row->tts_values, row->tts_isnull);
    auto *entry = reinterpret_cast<Entry *>(spool_.append(sizeof(Entry) + header_size + data_size));
    *entry = {column_types_, rank, shape->natts};
    form_tuple(row, reinterpret_cast<HeapTupleHeader>(entry + 1), header_size, data_size, has_null);

    now_.unwritten_count++;
    now_.out_of_order = now_.out_of_order || rank < now_.last_command;
    now_.last_command = rank;
    if (!command.nested)
        now_.last_outer_command = rank;
}

void Buffer::for_each_unwritten(TupleDesc shape, Callback<void(HeapTuple, int64)> visit) const
{
    const Oid *checked = nullptr;
    int64 position = 0;
    spool_.read_from(now_.written, [&](const char *bytes, Size size) {
        const auto *entry = reinterpret_cast<const Entry *>(bytes);
        if (std::exchange(checked, entry->column_types) != entry->column_types)
            check_shape(*entry, shape, change_table_);

        HeapTupleData tuple{};
        tuple.t_len = static_cast<uint32>(size - sizeof(Entry));
        tuple.t_data = reinterpret_cast<HeapTupleHeader>(const_cast<Entry *>(entry + 1));
        // A trigger's own writes reach us before the write that fired it. Numbering by command puts them after it.
        position++;
        Assert(position <= now_.unwritten_count);
        visit(&tuple, now_.out_of_order ? entry->command * now_.unwritten_count + position : position);
    });
}

void Buffer::mark_written()
{
    before_change();
    // Rows from before this subtransaction stay: its rollback would undo the writing but not them.
    spool_.cut_back(savepoints_.empty() ? 0 : savepoints_.back().end);
    now_ = {spool_.end(), 0, 0, 0, false, now_.holds_back};
}

void Buffer::mark_holding_back()
{
    before_change();
    now_.holds_back = true;
}

void Buffer::commit_subtransaction(SubTransactionId id, SubTransactionId parent)
{
    if (savepoints_.empty() || savepoints_.back().id != id)
        return;
    const int count = savepoints_.size();
    if (parent == TopSubTransactionId || (count > 1 && savepoints_[count - 2].id == parent))
        savepoints_.pop();
    else
        savepoints_.back().id = parent;
}

void Buffer::abort_subtransaction(SubTransactionId id)
{
    for (; !savepoints_.empty() && savepoints_.back().id >= id; savepoints_.pop()) {
        spool_.cut_back(savepoints_.back().end);
        now_ = savepoints_.back().state;
    }
}

} // namespace cdc::capture
