#include "pg/relation.h"

#include "pg/error.h"

namespace cdc::pg {
namespace {

template <typename Read>
auto read_class(Oid relation, Read read)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (!HeapTupleIsValid(tuple))
        fail(ERRCODE_UNDEFINED_TABLE, psprintf("relation with OID %u does not exist", relation),
             "It may have been dropped by another session.");
    const auto result = read(reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple)));
    ReleaseSysCache(tuple);
    return result;
}

std::optional<Column> column_from(HeapTuple tuple)
{
    if (!HeapTupleIsValid(tuple))
        return std::nullopt;
    std::optional<Column> column;
    auto *form = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(tuple));
    if (!form->attisdropped && form->attnum > 0)
        column = {pstrdup(NameStr(form->attname)), base_type(form), form->attnotnull, form->attnum};
    ReleaseSysCache(tuple);
    return column;
}

// Visits the valid indexes that cover every row.
void for_each_index(Oid table, Callback<void(Form_pg_index)> visit)
{
    scan_catalog(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, table, [&](HeapTuple tuple, TupleDesc) {
        auto *index = reinterpret_cast<Form_pg_index>(GETSTRUCT(tuple));
        if (index->indisvalid && heap_attisnull(tuple, Anum_pg_index_indpred, nullptr))
            visit(index);
    });
}

// Null for an expression.
const char *index_column(Form_pg_index index, int position)
{
    return get_attname(index->indrelid, index->indkey.values[position], true);
}

Vec<const char *> key_columns(Form_pg_index index)
{
    Vec<const char *> names;
    for (int i = 0; i < index->indnkeyatts; i++)
        names.push(index_column(index, i));
    return names;
}

// Empty for a table that is no partition, or has just been dropped.
std::optional<FormData_pg_inherits> link_to_parent(Oid table)
{
    if (!get_rel_relispartition(table))
        return std::nullopt;
    std::optional<FormData_pg_inherits> link;
    const auto read = [&](HeapTuple tuple, TupleDesc) {
        const auto *row = reinterpret_cast<Form_pg_inherits>(GETSTRUCT(tuple));
        link = {row->inhrelid, row->inhparent, row->inhseqno, row->inhdetachpending};
    };
    scan_catalog(InheritsRelationId, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid, table, read);
    return link;
}

void walk_tree(Oid table, LOCKMODE mode, Callback<void(Oid, bool is_leaf)> visit)
{
    check_stack_depth();
    const bool is_leaf = get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE;
    visit(table, is_leaf);
    if (is_leaf)
        return;
    for (const Oid child : oids_of(find_inheritance_children_extended(table, false, mode, nullptr, nullptr)))
        walk_tree(child, mode, visit);
}

} // namespace

void scan_catalog(Oid catalog, Oid index, AttrNumber column, Oid value, Callback<void(HeapTuple, TupleDesc)> visit)
{
    ScanKeyData key;
    ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
    Relation table = table_open(catalog, AccessShareLock);
    SysScanDesc scan = systable_beginscan(table, index, true, nullptr, 1, &key);
    while (HeapTuple tuple = systable_getnext(scan))
        visit(tuple, RelationGetDescr(table));
    systable_endscan(scan);
    table_close(table, AccessShareLock);
}

bool exists(Oid relation)
{
    return OidIsValid(relation) && SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relation));
}

bool has_rows_to_read(Oid relation)
{
    const char kind = get_rel_relkind(relation);
    return kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE || kind == RELKIND_VIEW ||
           kind == RELKIND_MATVIEW || kind == RELKIND_FOREIGN_TABLE;
}

bool can_be_null(Oid relation, const char *column)
{
    // A child table may lack its parent's constraint.
    return oids_of(find_all_inheritors(relation, AccessShareLock, nullptr)).find([&](Oid oid) {
        const char kind = get_rel_relkind(oid);
        if (kind != RELKIND_RELATION)
            return kind != RELKIND_PARTITIONED_TABLE;
        Relation table = table_open(oid, AccessShareLock);
        const bool never = is_never_null(RelationGetDescr(table), required_column(oid, column).position());
        table_close(table, NoLock);
        return !never;
    }) != nullptr;
}

bool has_inheritance_children(Oid table)
{
    return get_rel_relkind(table) == RELKIND_RELATION && find_inheritance_children(table, NoLock) != NIL;
}

const char *qualified_name(Oid relation)
{
    return read_class(relation, [](Form_pg_class form) {
        return quote_qualified_identifier(get_namespace_name(form->relnamespace), NameStr(form->relname));
    });
}

Oid owner_of(Oid relation)
{
    return read_class(relation, [](Form_pg_class form) { return form->relowner; });
}

Oid file_number_of(Oid relation)
{
    return read_class(relation, [](Form_pg_class form) { return form->relfilenode; });
}

int16 column_slots_of(Oid relation)
{
    return read_class(relation, [](Form_pg_class form) { return form->relnatts; });
}

LOCKTAG lock_tag_of(Oid relation)
{
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
    return tag;
}

void lock_existing(Oid relation, LOCKMODE mode)
{
    LockRelationOid(relation, mode);
    owner_of(relation);
}

bool is_own(Oid relation)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (!HeapTupleIsValid(tuple))
        return false;
    const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple))->relowner;
    ReleaseSysCache(tuple);
    return has_privs_of_role(GetUserId(), owner);
}

void require_owner(Oid relation, const char *action)
{
    const Oid owner = owner_of(relation);
    if (!has_privs_of_role(GetUserId(), owner))
        fail(ERRCODE_INSUFFICIENT_PRIVILEGE, psprintf("must be owner of %s to %s", qualified_name(relation), action),
             psprintf("Ask for membership in role %s.", quote_identifier(GetUserNameFromId(owner, false))));
}

void require_select(Oid relation)
{
    if (pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
        fail(ERRCODE_INSUFFICIENT_PRIVILEGE, psprintf("permission denied to read %s", qualified_name(relation)),
             psprintf("Its owner can run: GRANT SELECT ON %s TO %s", qualified_name(relation),
                      quote_identifier(GetUserNameFromId(GetUserId(), false))));
}

std::optional<Column> find_column(Oid relation, const char *name)
{
    return name == nullptr ? std::nullopt : column_from(SearchSysCacheAttName(relation, name));
}

Column required_column(Oid table, const char *name)
{
    if (const std::optional<Column> column = find_column(table, name))
        return *column;
    fail(ERRCODE_UNDEFINED_COLUMN, psprintf("column \"%s\" is missing from %s", name, qualified_name(table)),
         "Add the column back, or give it its old name.");
}

Vec<Column> columns_of(Oid relation)
{
    Vec<Column> columns;
    const int16 count = column_slots_of(relation);
    for (int16 number = 1; number <= count; number++) {
        if (const std::optional<Column> column = column_from(SearchSysCacheAttNum(relation, number)))
            columns.push(*column);
    }
    return columns;
}

const Column *named(Span<Column> columns, const char *name)
{
    return columns.find([&](const Column &column) { return same_text(column.name, name); });
}

Vec<const char *> primary_key_of(Oid table)
{
    Vec<const char *> names;
    for_each_index(table, [&](Form_pg_index index) {
        if (index->indisprimary)
            names = key_columns(index);
    });
    return names;
}

Vec<Span<const char *>> unique_keys_of(Oid table)
{
    Vec<Span<const char *>> keys;
    for_each_index(table, [&](Form_pg_index index) {
        if (const Vec<const char *> names = key_columns(index); index->indisunique && !names.contains(nullptr))
            keys.push(names);
    });
    return keys;
}

Oid unique_index_within(Oid table, const Vec<const char *> &columns)
{
    Oid oldest = InvalidOid;
    for_each_index(table, [&](Form_pg_index index) {
        bool within = index->indisunique;
        for (int i = 0; within && i < index->indnkeyatts; i++)
            within = has_name(columns, index_column(index, i));
        if (within && (!OidIsValid(oldest) || index->indexrelid < oldest))
            oldest = index->indexrelid;
    });
    return oldest;
}

bool has_index_starting_with(Oid table, const char *column)
{
    bool found = false;
    for_each_index(table, [&](Form_pg_index index) { found = found || same_text(index_column(index, 0), column); });
    return found;
}

bool has_any_index(Oid table)
{
    bool found = false;
    for_each_index(table, [&](Form_pg_index) { found = true; });
    return found;
}

Vec<Oid> tables_referenced_by(Oid table)
{
    Vec<Oid> tables;
    const auto read = [&](HeapTuple tuple, TupleDesc) {
        const auto *form = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(tuple));
        if (form->contype == CONSTRAINT_FOREIGN)
            tables.push(form->confrelid);
    };
    scan_catalog(ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid, table, read);
    return tables;
}

const char *stored_default(Oid table, const Column &column)
{
    const Oid *first =
        attached_leaves_of(table, NoLock).find([](Oid leaf) { return get_rel_relkind(leaf) == RELKIND_RELATION; });
    if (first == nullptr)
        return nullptr;
    Relation leaf = table_open(*first, AccessShareLock);
    bool null = true;
    const Datum value = getmissingattr(RelationGetDescr(leaf), required_column(*first, column.name).attnum, &null);
    const char *text = null ? nullptr : to_text(value, column.type.oid);
    table_close(leaf, AccessShareLock);
    return text;
}

Vec<Oid> leaves_of(Oid table, LOCKMODE mode)
{
    Vec<Oid> leaves;
    walk_tree(table, mode, [&](Oid part, bool is_leaf) {
        if (is_leaf)
            leaves.push(part);
    });
    return leaves;
}

Vec<Oid> self_and_partitions(Oid table, LOCKMODE mode)
{
    Vec<Oid> tables;
    walk_tree(table, mode, [&](Oid part, bool) { tables.push(part); });
    return tables;
}

Vec<Oid> attached_leaves_of(Oid table, LOCKMODE mode)
{
    Vec<Oid> leaves;
    for (const Oid leaf : leaves_of(table, mode)) {
        if (!is_being_detached(leaf, table))
            leaves.push(leaf);
    }
    return leaves;
}

Vec<Oid> self_and_ancestors(Oid table)
{
    Vec<Oid> line{table};
    while (const std::optional<FormData_pg_inherits> link = link_to_parent(line.back()))
        line.push(link->inhparent);
    return line;
}

bool is_being_detached(Oid leaf, Oid ancestor)
{
    for (Oid table = leaf; table != ancestor;) {
        const std::optional<FormData_pg_inherits> link = link_to_parent(table);
        if (!link || link->inhdetachpending)
            return link.has_value();
        table = link->inhparent;
    }
    return false;
}

bool identical_at(TupleTableSlot *a, TupleTableSlot *b, Span<int> positions)
{
    return std::all_of(positions.begin(), positions.end(), [&](int i) {
        Form_pg_attribute column = TupleDescAttr(a->tts_tupleDescriptor, i);
        return a->tts_isnull[i] == b->tts_isnull[i] &&
               (a->tts_isnull[i] || identical(a->tts_values[i], b->tts_values[i], column->attbyval, column->attlen));
    });
}

TupleDesc make_descriptor(const Vec<Type> &types)
{
    TupleDesc descriptor = CreateTemplateTupleDesc(types.size());
    for (int i = 0; i < types.size(); i++) {
        const auto number = static_cast<AttrNumber>(i + 1);
        TupleDescInitEntry(descriptor, number, psprintf("c%d", number), types[i].oid, types[i].typmod, 0);
        TupleDescInitEntryCollation(descriptor, number, types[i].collation);
    }
    return descriptor;
}

Vec<Type> types_of(TupleDesc descriptor)
{
    Vec<Type> types;
    for (int i = 0; i < descriptor->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(descriptor, i);
        types.push(column->attisdropped ? plain_type(INT4OID) : base_type(column));
    }
    return types;
}

TupleTableSlot *make_slot(TupleDesc descriptor)
{
    return MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);
}

void begin_row(TupleTableSlot *slot)
{
    ExecClearTuple(slot);
    memset(slot->tts_isnull, 1, slot->tts_tupleDescriptor->natts);
}

} // namespace cdc::pg
