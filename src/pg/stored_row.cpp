#include "pg/stored_row.h"

namespace cdc::pg {

StoredRow::StoredRow(Relation leaf, Span<Column> columns)
    : leaf_(leaf), columns_(columns), positions_(make_array<std::optional<int>>(columns.size())),
      row_(table_slot_create(leaf, nullptr))
{
}

bool StoredRow::fetch(ItemPointerData place)
{
    return table_tuple_fetch_row_version(leaf_, &place, GetActiveSnapshot(), row_);
}

bool StoredRow::has_values(ItemPointerData place, const TupleTableSlot *values, Span<int> positions)
{
    if (!positions.empty() && !fetch(place))
        return false;
    return std::all_of(positions.begin(), positions.end(), [&](int i) {
        std::optional<int> &position = positions_[i];
        if (!position) {
            const Column stored = required_column(RelationGetRelid(leaf_), columns_[i].name);
            position = interchangeable(stored.type.oid, columns_[i].type.oid) ? stored.position() : -1;
        }
        if (*position < 0)
            return false;
        slot_getsomeattrs(row_, *position + 1);
        const NullableDatum old = cell_in(row_, *position);
        const NullableDatum wanted = cell_in(values, i);
        Form_pg_attribute column = TupleDescAttr(row_->tts_tupleDescriptor, *position);
        return old.isnull || wanted.isnull ? old.isnull == wanted.isnull
                                           : identical(old.value, wanted.value, column->attbyval, column->attlen);
    });
}

NullableDatum StoredRow::value(ItemPointerData place, const char *column)
{
    NullableDatum cell{0, true};
    if (fetch(place))
        cell.value = slot_getattr(row_, get_attnum(RelationGetRelid(leaf_), column), &cell.isnull);
    return cell;
}

} // namespace cdc::pg
