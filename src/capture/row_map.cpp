#include "capture/row_map.h"

#include "pg/error.h"
#include "pg/session.h"

namespace cdc::capture {

RowMap::RowMap(const Capture &capture, Relation leaf)
{
    for (const Recorded &column : recorded_columns(capture)) {
        const int position = column.position;
        const std::optional<pg::Column> own = pg::find_column(RelationGetRelid(leaf), column.source_name);
        const pg::Type stored = stored_type(capture, position);
        if (!own || (own->type.oid != stored.oid && !pg::narrows(stored, own->type)))
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("column \"%s\" of %s no longer matches change table %s", column.source_name,
                          pg::qualified_name(RelationGetRelid(leaf)), pg::qualified_name(capture.change_table)),
                 psprintf("Call cdc_scd.track(%s) again, with its options, to bring the change table up to date.",
                          quote_literal_cstr(pg::qualified_name(capture.source))),
                 "One of the two tables was altered in a way that cdc_scd's event triggers did not see.");

        Origin origin{own->position(), nullptr,
                      pg::needs_cast(own->type, stored) ? make<pg::Cast>(own->type, stored) : nullptr};
        if (pg::is_virtual(TupleDescAttr(RelationGetDescr(leaf), origin.position))) {
            auto *expression = reinterpret_cast<Expr *>(pg::virtual_expression(leaf, own->attnum));
            origin.virtual_value = ExecInitExpr(expression_planner(expression), nullptr);
            if (expressions_ == nullptr)
                expressions_ = CreateStandaloneExprContext();
        }
        positions_.push(position);
        origins_.push(origin);
    }
}

void RowMap::map(TupleTableSlot *row, TupleTableSlot *into) const
{
    slot_getallattrs(row);
    pg::begin_row(into);
    for (int i = 0; i < origins_.size(); i++) {
        const Origin &origin = origins_[i];
        const int position = positions_[i];
        if (origin.virtual_value == nullptr) {
            pg::set_value(into, position, row->tts_values[origin.position], row->tts_isnull[origin.position]);
        } else {
            // The server accepts a row whose virtual column cannot be computed, so we must too.
            expressions_->ecxt_scantuple = row;
            pg::attempt([&] {
                bool null = true;
                const Datum value = ExecEvalExpr(origin.virtual_value, expressions_, &null);
                // The copy is flat: an expanded array could be changed in place by whoever reads it.
                Form_pg_attribute column = TupleDescAttr(into->tts_tupleDescriptor, position);
                pg::set_value(into, position, null ? 0 : datumCopy(value, column->attbyval, column->attlen), null);
            });
        }
        if (origin.widening != nullptr && !into->tts_isnull[position])
            into->tts_values[position] = origin.widening->convert(into->tts_values[position]).value;
    }
    ExecStoreVirtualTuple(into);
}

void scan_leaf(const Capture &capture, Oid leaf, Snapshot snapshot, Callback<void(TupleTableSlot *)> visit)
{
    Relation table = table_open(leaf, NoLock);
    TupleTableSlot *mapped = make_change_slot(capture.change_table);
    const RowMap map(capture, table);
    TupleTableSlot *row = table_slot_create(table, nullptr);
    // From the first page, because a feed's physical order is all that is known of its order of arrival.
    TableScanDesc scan = table_beginscan_strat(table, snapshot, 0, nullptr, true, false);

    MemoryContext scratch = new_context();
    while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
        per_row(scratch, [&] {
            map.map(row, mapped);
            visit(mapped);
        });
    }
    MemoryContextDelete(scratch);

    ExecDropSingleTupleTableSlot(row);
    table_endscan(scan);
    table_close(table, NoLock);
}

} // namespace cdc::capture
