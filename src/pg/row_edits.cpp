#include "pg/row_edits.h"

namespace cdc::pg {

RowEdits::RowEdits(const EditShape &shape)
    : shape_(shape),
      has_children_(get_rel_relkind(shape.table) == RELKIND_PARTITIONED_TABLE || has_subclass(shape.table)),
      rows_(shape.row_types())
{
}

TupleTableSlot *RowEdits::begin()
{
    if (has_children_ && partitioned_ == nullptr)
        in_context(context_, [&] { partitioned_ = make<PartitionEdits>(shape_); });
    return begun_ = has_children_ ? partitioned_->begin() : rows_.begin();
}

void RowEdits::add(Oid leaf, ItemPointerData place)
{
    set_value(begun_, shape_.leaf_position(), ObjectIdGetDatum(leaf));
    set_value(begun_, shape_.place_position(), PointerGetDatum(&place));
    if (has_children_)
        partitioned_->add();
    else
        rows_.add();
    count_++;
}

int64 RowEdits::write(Callback<const char *(int, const char *)> convert)
{
    if (std::exchange(count_, 0) == 0)
        return 0;
    Sql assignments;
    for (int i = 0; i < shape_.columns.size(); i++)
        assignments << (i == 0 ? " SET " : ", ") << Ident{shape_.columns[i].name} << " = "
                    << convert(i, psprintf("r.c%d", i + 1));
    return has_children_ ? std::exchange(partitioned_, nullptr)->write(assignments.text())
                         : rows_.feed_by_place(shape_.statement(shape_.table, true, assignments.text()));
}

int64 RowEdits::write()
{
    return write([](int, const char *value) { return value; });
}

} // namespace cdc::pg
