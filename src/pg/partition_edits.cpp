#include "pg/partition_edits.h"

namespace cdc::pg {

Vec<Type> EditShape::row_types() const
{
    Vec<Type> types = types_of(columns);
    types.push(plain_type(OIDOID));
    types.push(plain_type(TIDOID));
    return types;
}

Sql EditShape::statement(Oid on, bool only, const char *assignments) const
{
    Sql sql;
    sql << (columns.empty() ? "DELETE FROM " : "UPDATE ") << (only ? "ONLY " : "") << Table{on} << " t" << assignments
        << (columns.empty() ? " USING" : " FROM") << " r WHERE t.ctid = r.c" << place_position() + 1;
    if (!only)
        sql << " AND t.tableoid = r.c" << leaf_position() + 1;
    return sql;
}

ItemPointerData place_in(const TupleTableSlot *row, int position)
{
    return *reinterpret_cast<ItemPointer>(DatumGetPointer(row->tts_values[position]));
}

PartitionEdits::PartitionEdits(const EditShape &shape)
    : shape_(shape), types_(with_numbers(shape.row_types(), 1)),
      by_leaf_(types_, {shape.leaf_position(), types_.size() - 1}, Sorter::Reading::Repeated)
{
}

void PartitionEdits::add()
{
    set_value(begun_, types_.size() - 1, Int64GetDatum(count_++));
    by_leaf_.add();
}

void PartitionEdits::for_each_leaf(LeafVisit visit)
{
    MemoryContext scratch = new_context();
    for (TupleTableSlot *row = by_leaf_.next(); row != nullptr;) {
        const Datum oid = row->tts_values[shape_.leaf_position()];
        bool is_given = false;
        const auto next = [&]() -> TupleTableSlot * {
            if (is_given)
                row = by_leaf_.next();
            is_given = row != nullptr && row->tts_values[shape_.leaf_position()] == oid;
            return is_given ? row : nullptr;
        };
        per_row(scratch, [&] {
            Relation leaf = table_open(DatumGetObjectId(oid), RowExclusiveLock);
            StoredRow stored(leaf, shape_.columns);
            visit(leaf, stored, next);
            stored.close();
            table_close(leaf, NoLock);
        });
        while (next() != nullptr) {
        }
    }
    MemoryContextDelete(scratch);
    by_leaf_.restart();
}

PartitionEdits::Way PartitionEdits::choose_way(LeafWrites &leaves)
{
    Way way = Way::ByLeaf;
    for_each_leaf([&](Relation leaf, StoredRow &stored, Callback<TupleTableSlot *()> next) {
        if (way != Way::Together && !leaves.allows(leaf))
            way = Way::Together;
        for (TupleTableSlot *row; way == Way::ByLeaf && (row = next()) != nullptr;) {
            if (!stored.has_values(place_in(row, shape_.place_position()), row, leaves.moving()))
                way = Way::MovesLast;
        }
    });
    return way;
}

int64 PartitionEdits::write(const char *assignments)
{
    LeafWrites leaves(shape_.table, shape_.columns, shape_.harmless_trigger);
    const Way way = choose_way(leaves);

    const Span<Column> keys = leaves.partition_keys();
    Vec<Type> rest_types;
    rest_types.append(types_);
    rest_types.append(types_of(keys));
    Sorter rest(rest_types, {types_.size() - 1});
    Rows own(types_);
    int64 written = 0;
    for_each_leaf([&](Relation leaf, StoredRow &stored, Callback<TupleTableSlot *()> next) {
        // A row that takes a unique value keeps its turn, as one that moves may be giving it up.
        const Vec<int> in_order = way == Way::MovesLast ? leaves.moving_or_colliding(leaf) : Vec<int>{};
        while (TupleTableSlot *row = next()) {
            const ItemPointerData place = place_in(row, shape_.place_position());
            if (way != Way::Together && stored.has_values(place, row, in_order)) {
                share_values(row, own.begin(), types_.size());
                own.add();
                continue;
            }
            TupleTableSlot *later = rest.begin();
            share_values(row, later, types_.size());
            for (int i = 0; i < keys.size(); i++) {
                const NullableDatum key = stored.value(place, keys[i].name);
                set_value(later, types_.size() + i, key.value, key.isnull);
            }
            rest.add();
        }
        written += own.feed_by_place(shape_.statement(RelationGetRelid(leaf), true, assignments));
    });
    by_leaf_.close();
    return written + write_rest(rest, keys, assignments);
}

int64 PartitionEdits::write_rest(Sorter &rest, Span<Column> partition_keys, const char *assignments) const
{
    Rows rows(types_of(rest.shape()));
    auto *has_null = make_array<bool>(partition_keys.size());
    while (TupleTableSlot *row = rest.next()) {
        share_values(row, rows.begin(), rest.shape()->natts);
        rows.add();
        for (int i = 0; i < partition_keys.size(); i++)
            has_null[i] = has_null[i] || row->tts_isnull[types_.size() + i];
    }
    rest.close();

    Sql sql = shape_.statement(shape_.table, false, assignments);
    for (int i = 0; i < partition_keys.size(); i++) {
        const Column &key = partition_keys[i];
        if (!has_null[i])
            sql << " AND t." << comparable(key.name, key.type.oid) << Operator{key.type.oid, BTEqualStrategyNumber}
                << "r.c" << types_.size() + i + 1;
    }
    return rows.feed_lookups(sql);
}

} // namespace cdc::pg
