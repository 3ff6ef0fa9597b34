#include "target/direct_load.h"

#include "pg/error.h"

namespace cdc::target {
namespace {

void require_nullable(Relation table, int position)
{
    Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), position);
    if (column->attnotnull)
        fail(ERRCODE_NOT_NULL_VIOLATION,
             psprintf("column \"%s\" of %s is NOT NULL, and a row of the first load has NULL in it",
                      NameStr(column->attname), pg::qualified_name(RelationGetRelid(table))),
             "Look for an event trigger that adds constraints to new tables.");
}

} // namespace

DirectLoad *DirectLoad::begin(Oid table, const Vec<const char *> &columns)
{
    Relation relation = table_open(table, RowExclusiveLock);
    const FormData_pg_class &form = *relation->rd_rel;
    if (form.relnatts == columns.size() && form.relchecks == 0 && !form.relhastriggers && !form.relhasrules &&
        !form.relhasindex)
        return make<DirectLoad>(relation, columns);
    table_close(relation, NoLock);
    return nullptr;
}

DirectLoad::DirectLoad(Relation table, const Vec<const char *> &columns)
    : table_(table), bulk_(GetBulkInsertState()), insert_(table, bulk_, std::nullopt),
      values_(make_array<Datum>(columns.size())), nulls_(make_array<bool>(columns.size()))
{
    for (const char *name : columns)
        positions_.push(pg::required_column(RelationGetRelid(table), name).position());
}

void DirectLoad::add(TupleTableSlot *row)
{
    for (int i = 0; i < positions_.size(); i++) {
        values_[positions_[i]] = row->tts_values[i];
        nulls_[positions_[i]] = row->tts_isnull[i];
        if (row->tts_isnull[i])
            require_nullable(table_, positions_[i]);
    }
    insert_.add([&] { return heap_form_tuple(RelationGetDescr(table_), values_, nulls_); });
}

void DirectLoad::finish()
{
    insert_.finish();
    FreeBulkInsertState(bulk_);
    table_close(table_, NoLock);
    CommandCounterIncrement();
}

} // namespace cdc::target
