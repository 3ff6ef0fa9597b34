#include "pg/leaf_writes.h"

namespace cdc::pg {

LeafWrites::LeafWrites(Oid table, Span<Column> columns) : table_(table), columns_(columns)
{
    Relation relation = table_open(table, RowExclusiveLock);
    // A foreign key within the table is checked after each statement, and must see them all done.
    table_allows_ = relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE && is_plain(relation) &&
                    !tables_referenced_by(table).contains(table);
    if (table_allows_)
        find_partitioning_columns(relation);
    table_close(relation, NoLock);
}

// These apply only to the table that a statement names.
bool LeafWrites::is_plain(Relation table) const
{
    const TriggerDesc *triggers = table->trigdesc;
    const bool deletes = columns_.empty();
    const bool has_statement_trigger =
        triggers != nullptr &&
        (deletes ? triggers->trig_delete_before_statement || triggers->trig_delete_after_statement
                 : triggers->trig_update_before_statement || triggers->trig_update_after_statement);
    const AclMode rights = ACL_SELECT | (deletes ? ACL_DELETE : ACL_UPDATE);
    const Oid oid = RelationGetRelid(table);
    return !has_statement_trigger && table->rd_rules == nullptr &&
           check_enable_rls(oid, InvalidOid, true) != RLS_ENABLED &&
           pg_class_aclmask(oid, GetUserId(), rights, ACLMASK_ALL) == rights;
}

void LeafWrites::find_partitioning_columns(Relation table)
{
    check_stack_depth();
    for (int i = 0; i < columns_.size(); i++) {
        const AttrNumber attnum = required_column(RelationGetRelid(table), columns_[i].name).attnum;
        if (!partitioning_.contains(i) &&
            has_partition_attrs(table, bms_make_singleton(attnum - FirstLowInvalidHeapAttributeNumber), nullptr))
            partitioning_.push(i);
    }
    PartitionDesc partitions = RelationGetPartitionDesc(table, true);
    for (int i = 0; i < partitions->nparts; i++) {
        if (partitions->is_leaf[i])
            continue;
        Relation child = table_open(partitions->oids[i], RowExclusiveLock);
        find_partitioning_columns(child);
        table_close(child, NoLock);
    }
}

void LeafWrites::open(Oid leaf)
{
    leaf_ = table_open(leaf, RowExclusiveLock);
    // A BEFORE trigger can change any column.
    const bool may_move = !columns_.empty() && leaf_->trigdesc != nullptr && leaf_->trigdesc->trig_update_before_row;
    leaf_allows_ =
        leaf == table_ || (table_allows_ && leaf_->rd_rel->relkind == RELKIND_RELATION && !may_move && is_plain(leaf_));
    stored_at_.clear();
    for (const int column : leaf_allows_ ? partitioning_ : Span<int>{}) {
        const Column stored = required_column(leaf, columns_[column].name);
        leaf_allows_ = leaf_allows_ && stored.type.oid == columns_[column].type.oid;
        stored_at_.push(stored.position());
    }
    stored_ = stored_at_.empty() ? nullptr : table_slot_create(leaf_, nullptr);
}

bool LeafWrites::can_write(TupleTableSlot *values, ItemPointerData place)
{
    if (!leaf_allows_ || stored_at_.empty())
        return leaf_allows_;
    if (!table_tuple_fetch_row_version(leaf_, &place, GetActiveSnapshot(), stored_))
        return false;
    for (int i = 0; i < stored_at_.size(); i++) {
        slot_getsomeattrs(stored_, stored_at_[i] + 1);
        const NullableDatum old = cell_in(stored_, stored_at_[i]);
        const NullableDatum wanted = cell_in(values, partitioning_[i]);
        Form_pg_attribute column = TupleDescAttr(stored_->tts_tupleDescriptor, stored_at_[i]);
        if (old.isnull != wanted.isnull ||
            (!old.isnull && !identical(old.value, wanted.value, column->attbyval, column->attlen)))
            return false;
    }
    return true;
}

void LeafWrites::close()
{
    if (stored_ != nullptr)
        ExecDropSingleTupleTableSlot(stored_);
    table_close(leaf_, NoLock);
}

} // namespace cdc::pg
