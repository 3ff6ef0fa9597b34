// Every difference between PostgreSQL 14 and 18 that this extension meets. Included by server.h.
#pragma once

#if PG_VERSION_NUM < 140000
#error "cdc_scd needs PostgreSQL 14 or later"
#endif

// Before 16, the server's headers do not mark what a library must export.
#if PG_VERSION_NUM < 160000
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))
#endif

namespace cdc::pg {

inline bool is_virtual([[maybe_unused]] Form_pg_attribute column)
{
#if PG_VERSION_NUM >= 180000
    return column->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL;
#else
    return false;
#endif
}

inline Node *virtual_expression([[maybe_unused]] Relation table, [[maybe_unused]] AttrNumber attnum)
{
#if PG_VERSION_NUM >= 180000
    return build_generation_expression(table, attnum);
#else
    return nullptr;
#endif
}

inline bool sets_expression([[maybe_unused]] const AlterTableCmd &step)
{
#if PG_VERSION_NUM >= 170000
    return step.subtype == AT_SetExpression;
#else
    return false;
#endif
}

inline bool sets_access_method([[maybe_unused]] const AlterTableCmd &step)
{
#if PG_VERSION_NUM >= 150000
    return step.subtype == AT_SetAccessMethod;
#else
    return false;
#endif
}

// From 18 on, a query's output reaches the expressions of its GROUP BY through an entry of their own.
inline List *grouped_expressions([[maybe_unused]] const RangeTblEntry &entry)
{
#if PG_VERSION_NUM >= 180000
    return entry.groupexprs;
#else
    return NIL;
#endif
}

// Before 16, the server's tree walkers take a function whose parameters are not declared.
template <typename Result>
auto for_walker(Result (*visit)(Node *, void *))
{
#if PG_VERSION_NUM >= 160000
    return visit;
#else
    return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(visit));
#endif
}

// Before 15, a view always reads its tables as its owner.
inline bool reads_as_invoker([[maybe_unused]] Oid view)
{
#if PG_VERSION_NUM >= 150000
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(view));
    if (!HeapTupleIsValid(tuple))
        return false;
    bool null = true;
    const Datum stored = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_reloptions, &null);
    const auto *options = null ? nullptr : reinterpret_cast<ViewOptions *>(view_reloptions(stored, false));
    ReleaseSysCache(tuple);
    return options != nullptr && options->security_invoker;
#else
    return false;
#endif
}

inline IndexScanDesc begin_index_scan(Relation table, Relation index, Snapshot snapshot, int keys)
{
#if PG_VERSION_NUM >= 180000
    return index_beginscan(table, index, snapshot, nullptr, keys, 0);
#else
    return index_beginscan(table, index, snapshot, keys, 0);
#endif
}

inline void insert_index_entries(ResultRelInfo *table, TupleTableSlot *row, EState *state)
{
#if PG_VERSION_NUM >= 160000
    ExecInsertIndexTuples(table, row, state, false, false, nullptr, NIL, false);
#else
    ExecInsertIndexTuples(table, row, state, false, false, nullptr, NIL);
#endif
}

#if PG_VERSION_NUM >= 150000
inline constexpr int sort_for_random_access = TUPLESORT_RANDOMACCESS;
#else
inline constexpr int sort_for_random_access = 1;
#endif

inline Buffer lock_btree_root(Relation index, [[maybe_unused]] Relation table)
{
#if PG_VERSION_NUM >= 160000
    return _bt_getroot(index, table, BT_READ);
#else
    return _bt_getroot(index, BT_READ);
#endif
}

inline xl_seq_rec sequence_record(Relation sequence)
{
#if PG_VERSION_NUM >= 160000
    return {sequence->rd_locator};
#else
    return {sequence->rd_node};
#endif
}

// From 18 on, NOT NULL may be declared without checking the rows that exist.
inline bool is_never_null(TupleDesc shape, int position)
{
#if PG_VERSION_NUM >= 180000
    return TupleDescCompactAttr(shape, position)->attnullability == ATTNULLABLE_VALID;
#else
    return TupleDescAttr(shape, position)->attnotnull;
#endif
}

inline bool holds_lock(const LOCKTAG &tag, LOCKMODE mode)
{
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(&tag, mode, false);
#else
    return LockHeldByMe(&tag, mode);
#endif
}

inline bool has_schema_right(Oid schema, AclMode right)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(NamespaceRelationId, schema, GetUserId(), right) == ACLCHECK_OK;
#else
    return pg_namespace_aclcheck(schema, GetUserId(), right) == ACLCHECK_OK;
#endif
}

inline bool owns_schema(Oid schema)
{
#if PG_VERSION_NUM >= 160000
    return object_ownercheck(NamespaceRelationId, schema, GetUserId());
#else
    return pg_namespace_ownercheck(schema, GetUserId());
#endif
}

inline bool owns_type(Oid type)
{
#if PG_VERSION_NUM >= 160000
    return object_ownercheck(TypeRelationId, type, GetUserId());
#else
    return pg_type_ownercheck(type, GetUserId());
#endif
}

// The digits after the point, in a numeric type modifier. From 15 on their number may be negative.
inline int numeric_scale(int32 typmod)
{
#if PG_VERSION_NUM >= 150000
    return (((typmod - VARHDRSZ) & 0x7ff) ^ 1024) - 1024;
#else
    return (typmod - VARHDRSZ) & 0xffff;
#endif
}

// Before 15, SPI leaves starting the next transaction to its caller. Later 14 releases ignore the call.
inline void commit_and_begin()
{
    SPI_commit();
#if PG_VERSION_NUM < 150000
    SPI_start_transaction();
#endif
}

} // namespace cdc::pg
