#include "capture/flush.h"

#include "pg/bulk_insert.h"
#include "pg/table_writer.h"

namespace cdc::capture {
namespace {

// The first three columns are eight bytes each and never NULL, so they lie at fixed places.
void put_stamp(HeapTuple tuple, Stamp stamp, int64 ordinal)
{
    Assert(stamp.version > 0 && HeapTupleHeaderGetNatts(tuple->t_data) > ordinal_column);
    auto *columns = reinterpret_cast<int64 *>(GETSTRUCT(tuple));
    columns[version_column] = stamp.version;
    columns[timestamp_column] = stamp.time;
    columns[ordinal_column] = ordinal;
}

// The index that track() made, if the table has no other and no trigger.
Relation open_sole_index(Relation table)
{
    const List *indexes = RelationGetIndexList(table);
    if (list_length(indexes) != 1 || table->trigdesc != nullptr)
        return nullptr;
    Relation index = index_open(linitial_oid(indexes), RowExclusiveLock);
    const FormData_pg_index *form = index->rd_index;
    if (form->indisprimary && form->indisready && index->rd_rel->relam == BTREE_AM_OID && form->indnatts == 2 &&
        form->indkey.values[0] == version_column + 1 && form->indkey.values[1] == ordinal_column + 1)
        return index;
    index_close(index, NoLock);
    return nullptr;
}

void insert_rows(Buffer &buffer, Relation table, Stamp stamp, pg::BulkInsert::Placed index)
{
    pg::BulkInsert insert(table, nullptr, index);
    buffer.for_each_unwritten(RelationGetDescr(table), [&](HeapTuple tuple, int64 ordinal) {
        insert.add([&] {
            HeapTuple copy = heap_copytuple(tuple);
            put_stamp(copy, stamp, ordinal);
            return copy;
        });
    });
    insert.finish();
    buffer.mark_written();
}

void insert_with_sole_index(Buffer &buffer, Relation table, Relation index, Stamp stamp)
{
    // Entries differ only in their ordinal and row, so one is formed and then patched.
    std::array<Datum, 2> key{Int64GetDatum(stamp.version), Int64GetDatum(0)};
    std::array<bool, 2> nulls{};
    IndexTuple entry = index_form_tuple(RelationGetDescr(index), key.data(), nulls.data());
    auto *entry_key =
        reinterpret_cast<int64 *>(reinterpret_cast<char *>(entry) + IndexInfoFindDataOffset(entry->t_info));
    insert_rows(buffer, table, stamp, [&](TupleTableSlot *row) {
        slot_getsomeattrs(row, ordinal_column + 1);
        entry_key[1] = DatumGetInt64(row->tts_values[ordinal_column]);
        entry->t_tid = row->tts_tid;
        // The version is this transaction's alone, so there is nothing to check.
        _bt_doinsert(index, entry, UNIQUE_CHECK_NO, false, table);
    });
}

// A trigger may write to a tracked table, so all of them fire last, when every buffer has been written.
void insert_with_additions(Vec<Buffer *> &buffers, Stamp stamp)
{
    if (buffers.empty())
        return;
    Buffer &buffer = *buffers.back();
    buffers.pop();
    Relation table = table_open(buffer.change_table(), NoLock);
    pg::TableWriter::with(table, [&](pg::TableWriter &writer) {
        insert_rows(buffer, table, stamp, [&](TupleTableSlot *row) { writer.announce(row); });
        insert_with_additions(buffers, stamp);
    });
    table_close(table, NoLock);
}

} // namespace

bool flush(const Vec<Buffer *> &buffers, Stamp stamp)
{
    Vec<Buffer *> with_additions;
    for (Buffer *buffer : buffers) {
        Relation table = table_open(buffer->change_table(), NoLock);
        if (Relation index = open_sole_index(table)) {
            insert_with_sole_index(*buffer, table, index, stamp);
            index_close(index, NoLock);
        } else {
            with_additions.push(buffer);
        }
        table_close(table, NoLock);
    }
    if (with_additions.empty())
        return false;

    // A transaction may write and then turn read-only. If this fails, the abort resets the flag.
    const bool read_only = std::exchange(XactReadOnly, false);
    insert_with_additions(with_additions, stamp);
    XactReadOnly = read_only;
    return true;
}

} // namespace cdc::capture
