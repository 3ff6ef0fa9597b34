#include "capture/recorder.h"

#include "capture/context.h"
#include "capture/row_map.h"
#include "capture/transaction.h"
#include "capture/trigger_setup.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc::capture {
namespace {

// By the commit, the source's TOAST table may have been truncated.
void fetch_toasted_values(TupleTableSlot *row, Oid change_table)
{
    // What is not TOASTed fits a page.
    Size size = 2 * BLCKSZ;
    TupleDesc shape = row->tts_tupleDescriptor;
    for (int i = added_column_count; i < shape->natts; i++) {
        if (row->tts_isnull[i] || TupleDescAttr(shape, i)->attlen != -1)
            continue;
        auto *value = reinterpret_cast<varlena *>(DatumGetPointer(row->tts_values[i]));
        if (!VARATT_IS_EXTERNAL(value))
            continue;
        size += toast_datum_size(row->tts_values[i]);
        if (!AllocSizeIsValid(size))
            fail(
                ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                psprintf("a row is too large for change table %s: the limit is 1 GB", pg::qualified_name(change_table)),
                "Leave its large columns out, with except_columns in cdc_scd.track().");
        row->tts_values[i] = PointerGetDatum(detoast_external_attr(value));
    }
}

} // namespace

Recorder::Recorder(const Capture &capture)
    : capture_id_(capture.id), change_table_(capture.change_table), context_position_(context_position(capture))
{
    for (const Recorded &column : recorded_columns(capture))
        positions_.push(column.position);
}

void Recorder::record(ChangeType type, TupleTableSlot *row, Command command) const
{
    for (const int column : {version_column, timestamp_column, ordinal_column})
        pg::set_value(row, column, Int64GetDatum(0));
    pg::set_value(row, type_column, change_type_datum(type));
    if (context_position_)
        pg::set_value(row, *context_position_, current_context());
    fetch_toasted_values(row, change_table_);
    buffer_change(capture_id_, change_table_, row, command);
}

void Recorder::record_update(TupleTableSlot *before, TupleTableSlot *after, Command command) const
{
    if (pg::identical_at(before, after, positions_))
        return;
    record(ChangeType::Preimage, before, command);
    record(ChangeType::Postimage, after, command);
}

void record_all_rows(const Capture &capture, Oid leaf, ChangeType type)
{
    if (type == ChangeType::Delete && !capture.capture_deletes)
        return;
    with_scratch_memory([&] {
        const Recorder recorder(capture);
        pg::with_latest_snapshot([&](Snapshot snapshot) {
            scan_leaf(capture, leaf, snapshot,
                      [&](TupleTableSlot *row) { recorder.record(type, row, {GetCurrentCommandId(false)}); });
        });
    });
}

void record_new_values(const Capture &capture, const Vec<int> &positions)
{
    const Recorder recorder(capture);
    TupleTableSlot *before = make_change_slot(capture.change_table);
    const int width = before->tts_tupleDescriptor->natts;

    for (const Oid leaf : captured_leaves(capture, ShareLock)) {
        pg::with_latest_snapshot([&](Snapshot snapshot) {
            scan_leaf(capture, leaf, snapshot, [&](TupleTableSlot *after) {
                pg::share_values(after, before, width);
                for (const int position : positions)
                    before->tts_isnull[position] = true;
                recorder.record_update(before, after, {GetCurrentCommandId(false)});
            });
        });
    }
}

} // namespace cdc::capture
