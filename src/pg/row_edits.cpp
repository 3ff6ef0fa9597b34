#include "pg/row_edits.h"

#include "pg/leaf_writes.h"

namespace cdc::pg {
namespace {

Vec<Type> row_types(Span<Column> columns)
{
    Vec<Type> types = types_of(columns);
    types.push(plain_type(OIDOID));
    types.push(plain_type(TIDOID));
    return types;
}

} // namespace

RowEdits::RowEdits(Oid table, Span<Column> columns)
    : table_(table), columns_(columns), has_children_(has_subclass(table)), types_(row_types(columns)), rows_(types_)
{
}

TupleTableSlot *RowEdits::begin()
{
    if (has_children_ && by_leaf_ == nullptr) {
        in_context(context_, [&] {
            by_leaf_ = make<Sorter>(with_numbers(types_, 1), Vec<int>{columns_.size(), types_.size()});
        });
    }
    return begun_ = has_children_ ? by_leaf_->begin() : rows_.begin();
}

void RowEdits::add(Oid leaf, ItemPointerData place)
{
    set_value(begun_, columns_.size(), ObjectIdGetDatum(leaf));
    set_value(begun_, columns_.size() + 1, PointerGetDatum(&place));
    count_++;
    if (!has_children_) {
        rows_.add();
        return;
    }
    set_value(begun_, types_.size(), Int64GetDatum(count_));
    by_leaf_->add();
}

Sql RowEdits::statement(Oid table, bool only, const char *assignments) const
{
    Sql sql;
    sql << (columns_.empty() ? "DELETE FROM " : "UPDATE ") << (only ? "ONLY " : "") << Table{table} << " t"
        << assignments << (columns_.empty() ? " USING" : " FROM") << " r WHERE t.ctid = r.c" << columns_.size() + 2;
    if (!only)
        sql << " AND t.tableoid = r.c" << columns_.size() + 1;
    return sql;
}

// The rows that need the table's own statement come last, in the order in which they were added.
int64 RowEdits::write_by_leaf(const char *assignments)
{
    LeafWrites leaves(table_, columns_);
    Sorter rest(with_numbers(types_, 1), {types_.size()});
    MemoryContext scratch = new_context();
    int64 written = 0;
    for (TupleTableSlot *row = by_leaf_->next(); row != nullptr;) {
        const Oid leaf = leaf_of(row);
        per_row(scratch, [&] {
            leaves.open(leaf);
            for (; row != nullptr && leaf_of(row) == leaf; row = by_leaf_->next()) {
                if (leaves.can_write(row, place_in(row, columns_.size() + 1))) {
                    share_values(row, rows_.begin(), types_.size());
                    rows_.add();
                } else {
                    share_values(row, rest.begin(), types_.size() + 1);
                    rest.add();
                }
            }
            leaves.close();
            written += rows_.feed_again(statement(leaf, true, assignments));
        });
    }
    MemoryContextDelete(scratch);
    std::exchange(by_leaf_, nullptr)->close();

    while (TupleTableSlot *row = rest.next()) {
        share_values(row, rows_.begin(), types_.size());
        rows_.add();
    }
    rest.close();
    return written + rows_.feed_lookups(statement(table_, false, assignments));
}

int64 RowEdits::write(Callback<const char *(int, const char *)> convert)
{
    if (std::exchange(count_, 0) == 0)
        return 0;
    Sql assignments;
    for (int i = 0; i < columns_.size(); i++)
        assignments << (i == 0 ? " SET " : ", ") << Ident{columns_[i].name} << " = "
                    << convert(i, psprintf("r.c%d", i + 1));
    return has_children_ ? write_by_leaf(assignments.text())
                         : rows_.feed_again(statement(table_, true, assignments.text()));
}

int64 RowEdits::write()
{
    return write([](int, const char *value) { return value; });
}

} // namespace cdc::pg
