#include "pg/leaf_writes.h"

namespace cdc::pg {
namespace {

// Attribute numbers as the server keeps them in sets.
int member_for(AttrNumber attnum)
{
    return attnum - FirstLowInvalidHeapAttributeNumber;
}

Bitmapset *constrained_columns(Relation table)
{
    Bitmapset *columns = nullptr;
    for (const Oid oid : oids_of(RelationGetIndexList(table))) {
        Relation index = index_open(oid, AccessShareLock);
        if (index->rd_index->indisunique || index->rd_index->indisexclusion) {
            for (int i = 0; i < index->rd_index->indnkeyatts; i++) {
                if (const AttrNumber attnum = index->rd_index->indkey.values[i]; attnum != InvalidAttrNumber)
                    columns = bms_add_member(columns, member_for(attnum));
            }
            pull_varattnos(reinterpret_cast<Node *>(RelationGetIndexExpressions(index)), 1, &columns);
            pull_varattnos(reinterpret_cast<Node *>(RelationGetIndexPredicate(index)), 1, &columns);
        }
        index_close(index, AccessShareLock);
    }
    return columns;
}

// A whole row or a generated column can change with any other.
bool depends_on_all(Relation table, const Bitmapset *columns)
{
    bool found = bms_is_member(member_for(InvalidAttrNumber), columns);
    for (int i = 0; !found && i < RelationGetDescr(table)->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
        found = column->attgenerated != '\0' && bms_is_member(member_for(column->attnum), columns);
    }
    return found;
}

} // namespace

LeafWrites::LeafWrites(Oid table, Span<Column> columns, Oid harmless_trigger)
    : table_(table), columns_(columns), harmless_trigger_(harmless_trigger)
{
    Relation relation = table_open(table, RowExclusiveLock);
    if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) {
        table_allows_ = is_plain(relation);
        read_partitioning(relation);
    }
    table_close(relation, NoLock);
}

// Rules, policies and rights count only on the table that a statement names. So do statement triggers.
bool LeafWrites::is_plain(Relation table) const
{
    const TriggerDesc none{};
    const TriggerDesc &triggers = table->trigdesc != nullptr ? *table->trigdesc : none;
    const bool deletes = columns_.empty();
    const bool has_statement_trigger =
        deletes ? triggers.trig_delete_before_statement || triggers.trig_delete_after_statement
                : triggers.trig_update_before_statement || triggers.trig_update_after_statement;
    const AclMode rights = ACL_SELECT | (deletes ? ACL_DELETE : ACL_UPDATE);
    const Oid oid = RelationGetRelid(table);
    return !has_statement_trigger && table->rd_rules == nullptr &&
           check_enable_rls(oid, InvalidOid, true) != RLS_ENABLED &&
           pg_class_aclmask(oid, GetUserId(), rights, ACLMASK_ALL) == rights;
}

// Any other could see or change a row of a leaf that is still to be written.
bool LeafWrites::is_harmless(const Trigger &trigger)
{
    const bool fires = columns_.empty() ? TRIGGER_FOR_DELETE(trigger.tgtype) : TRIGGER_FOR_UPDATE(trigger.tgtype);
    if (!fires || trigger.tgfoid == harmless_trigger_ || trigger.tgfoid == F_UNIQUE_KEY_RECHECK)
        return true;
    constexpr std::array<Oid, 5> checks{F_RI_FKEY_CHECK_UPD, F_RI_FKEY_NOACTION_UPD, F_RI_FKEY_NOACTION_DEL,
                                        F_RI_FKEY_RESTRICT_UPD, F_RI_FKEY_RESTRICT_DEL};
    if (std::find(checks.begin(), checks.end(), trigger.tgfoid) == checks.end())
        return false;
    if (!outsiders_.contains(trigger.tgconstrrelid) &&
        self_and_ancestors(trigger.tgconstrrelid).back() != self_and_ancestors(table_).back())
        outsiders_.push(trigger.tgconstrrelid);
    return outsiders_.contains(trigger.tgconstrrelid);
}

bool LeafWrites::allows(Relation leaf)
{
    if (RelationGetRelid(leaf) == table_)
        return true;
    bool allowed = table_allows_ && leaf->rd_rel->relkind == RELKIND_RELATION && is_plain(leaf);
    // Looking up a trigger's other table may rebuild the list.
    for (int i = 0; allowed && leaf->trigdesc != nullptr && i < leaf->trigdesc->numtriggers; i++)
        allowed = is_harmless(Trigger(leaf->trigdesc->triggers[i]));
    return allowed;
}

void LeafWrites::read_partitioning(Relation table)
{
    check_stack_depth();
    const Oid oid = RelationGetRelid(table);
    for (int i = 0; i < columns_.size(); i++) {
        Bitmapset *column = bms_make_singleton(member_for(required_column(oid, columns_[i].name).attnum));
        if (!moving_.contains(i) && has_partition_attrs(table, column, nullptr))
            moving_.push(i);
    }
    PartitionKey scheme = RelationGetPartitionKey(table);
    for (int i = 0; i < scheme->partnatts; i++) {
        const std::optional<Column> key = find_column(oid, get_attname(oid, scheme->partattrs[i], true));
        if (key && named(partition_keys_, key->name) == nullptr && OidIsValid(less_than_operator(key->type.oid)))
            partition_keys_.push(*key);
    }

    PartitionDesc partitions = RelationGetPartitionDesc(table, true);
    for (int i = 0; i < partitions->nparts; i++) {
        if (partitions->is_leaf[i])
            continue;
        Relation child = table_open(partitions->oids[i], RowExclusiveLock);
        read_partitioning(child);
        table_close(child, NoLock);
    }
}

Vec<int> LeafWrites::moving_or_colliding(Relation leaf) const
{
    const Bitmapset *constrained = constrained_columns(leaf);
    const bool takes_all = depends_on_all(leaf, constrained);
    Vec<int> positions;
    for (int i = 0; i < columns_.size(); i++) {
        const AttrNumber attnum = required_column(RelationGetRelid(leaf), columns_[i].name).attnum;
        if (takes_all || moving_.contains(i) || bms_is_member(member_for(attnum), constrained))
            positions.push(i);
    }
    return positions;
}

} // namespace cdc::pg
