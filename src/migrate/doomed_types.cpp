#include "migrate/doomed_types.h"

#include "capture/mirror.h"
#include "catalog/store.h"
#include "flow/batch.h"
#include "flow/locks.h"
#include "pg/conversion.h"
#include "pg/expression.h"
#include "pg/session.h"
#include "pg/spi.h"
#include "source/kinds.h"
#include "target/convert.h"
#include "target/follow.h"

namespace cdc::migrate {
namespace {

struct Use {
    // For a partition, its root.
    Oid table;
    const char *column;
};

bool can_drop_types(const DropStmt &drop)
{
    constexpr std::array kinds{OBJECT_TYPE, OBJECT_DOMAIN, OBJECT_COLLATION, OBJECT_SCHEMA, OBJECT_EXTENSION};
    return std::count(kinds.begin(), kinds.end(), drop.removeType) > 0;
}

// A query for the class and number of each object that the statement names. Null if it is going to be refused.
const char *named_objects(const DropStmt &drop)
{
    pg::Sql sql;
    sql << "SELECT 0::oid, 0::oid";
    const ErrorData *error = pg::attempt([&] {
        for (Node *name : pg::nodes_of(drop.objects)) {
            Relation none = nullptr;
            const ObjectAddress object =
                get_object_address(drop.removeType, name, &none, AccessExclusiveLock, drop.missing_ok);
            if (!OidIsValid(object.objectId))
                continue;
            if (const Oid schema = get_object_namespace(&object); !OidIsValid(schema) || !pg::owns_schema(schema))
                check_object_ownership(GetUserId(), drop.removeType, object, name, nullptr);
            sql << psprintf(" UNION SELECT %u::oid, %u::oid", object.classId, object.objectId);
        }
    });
    return error == nullptr ? sql.text() : nullptr;
}

const char *named_objects(const DropOwnedStmt &drop)
{
    pg::Sql sql;
    sql << psprintf("SELECT classid, objid FROM pg_shdepend WHERE dbid = %u AND deptype = 'o' AND refobjid IN (0",
                    MyDatabaseId);
    for (const RoleSpec *spec : pg::nodes_of<RoleSpec>(drop.roles)) {
        const Oid role = get_rolespec_oid(spec, true);
        if (!OidIsValid(role) || !has_privs_of_role(GetUserId(), role))
            return nullptr;
        sql << ", " << int64{role};
    }
    return (sql << ")").text();
}

pg::Sql with_doomed(const char *objects)
{
    pg::Sql sql;
    sql << "WITH RECURSIVE doomed (class, object) AS ((" << objects
        << ") UNION SELECT classid, objid FROM pg_depend JOIN doomed ON (refclassid, refobjid) = (class, object) "
           "WHERE objsubid = 0) ";
    return sql;
}

void query_catalogs(const pg::Sql &sql, Callback<void(const Datum *)> visit)
{
    MemoryContext caller = CurrentMemoryContext;
    pg::as_owner(GetUserId(), nullptr, [&] {
        pg::with_latest_snapshot([&](Snapshot) {
            pg::query(sql, {}, [&](TupleTableSlot *row) {
                in_context(caller, [&] { visit(row->tts_values); });
                return true;
            });
        });
    });
}

// The columns that would go with the objects, in relations that would stay.
Vec<Use> uses_of(const char *objects)
{
    pg::Sql sql = with_doomed(objects);
    sql << "SELECT DISTINCT coalesce(pg_partition_root(objid), objid)::oid, attname::text FROM pg_depend JOIN doomed "
           "ON (refclassid, refobjid) = (class, object) JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid) "
           "WHERE classid = 'pg_class'::regclass AND class IN ('pg_type'::regclass, 'pg_collation'::regclass) "
           "AND (classid, objid) NOT IN (SELECT * FROM doomed) ORDER BY 1, 2";
    Vec<Use> uses;
    query_catalogs(sql, [&](const Datum *row) { uses.push({DatumGetObjectId(row[0]), TextDatumGetCString(row[1])}); });
    return uses;
}

// The table's indexes, constraints and defaults that CASCADE is about to drop. They may not work on text.
void drop_doomed_parts(const char *objects, Oid table)
{
    pg::Sql sql = with_doomed(objects);
    sql << "SELECT DISTINCT class, object FROM doomed JOIN pg_depend ON (classid, objid) = (class, object) WHERE "
           "refclassid = 'pg_class'::regclass AND deptype = 'a' AND objsubid = 0 AND refobjsubid > 0 AND "
           "class::regclass::text IN ('pg_class', 'pg_constraint', 'pg_attrdef') AND refobjid = "
        << int64{table};
    ObjectAddresses *parts = new_object_addresses();
    query_catalogs(sql, [&](const Datum *row) {
        const ObjectAddress part{DatumGetObjectId(row[0]), DatumGetObjectId(row[1]), 0};
        add_exact_object_address(&part, parts);
    });
    performMultipleDeletions(parts, DROP_CASCADE, 0);
}

std::optional<FlowOptions> flow_that_fills(Oid table)
{
    const std::optional<FlowOptions> flow = find_flow(table);
    return flow ? flow : catalog::flow_with_helper(table);
}

std::optional<Capture> capture_that_fills(Oid table)
{
    return catalog::find<Capture>("by_change_table", table);
}

void require_no_dependents(const Use &use)
{
    if (pg::has_dependents(use.table, use.column))
        fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             psprintf("cannot drop the type of column \"%s\" of %s, because a view or another object uses that column",
                      use.column, pg::qualified_name(use.table)),
             "Drop that object first. The column then becomes text, and keeps its values.");
}

// If it has such a column. Where it cannot follow, its next apply says why.
void follow_at_once(const FlowOptions &options, Callback<bool(const FlowColumn &)> is_concerned)
{
    const Flow flow = load_flow(options);
    if (flow.columns.find(is_concerned) == nullptr)
        return;
    pg::attempt([&] {
        as_flow(flow, [&] {
            if (!target::must_follow(flow, source::open_source(flow).offer()))
                return;
            Flow locked = flow::lock_flow(flow.target(), "follow a migration");
            flow::catch_up(locked);
        });
    });
}

void release_in_flow(Oid target, const char *objects)
{
    flow::lock_records(target, AccessExclusiveLock);
    const std::optional<FlowOptions> options = find_flow(target);
    if (!options)
        return;
    // As text, a sequence would lose its order. It can go straight to its new type.
    follow_at_once(*options,
                   [](const FlowColumn &column) { return column.is_essential() && pg::is_user_defined(column.type); });
    Flow flow = load_flow(catalog::get<FlowOptions>(options->id));

    const Vec<Use> uses = uses_of(objects);
    as_flow(flow, [&] {
        target::release_types(flow, [&](Oid table, const char *column) {
            return uses.find([&](const Use &use) { return use.table == table && same_text(use.column, column); }) !=
                   nullptr;
        });
    });
}

void release_in_change_table(Oid change_table, const char *objects, DropBehavior behavior)
{
    // Its writers come from the source.
    const std::optional<Capture> found = capture_that_fills(change_table);
    if (found && uses_of(objects).find([&](const Use &use) { return use.table == found->source; }))
        LockRelationOid(found->source, AccessExclusiveLock);
    LockRelationOid(change_table, AccessExclusiveLock);
    if (behavior == DROP_CASCADE)
        drop_doomed_parts(objects, change_table);

    Vec<const char *> columns;
    for (const Use &use : uses_of(objects)) {
        if (use.table == change_table)
            columns.push(use.column);
    }
    if (const std::optional<Capture> capture = capture_that_fills(change_table); capture && !columns.empty())
        capture::release_types(*capture, columns);
}

void release(const char *objects, DropBehavior behavior)
{
    Vec<Oid> targets;
    Vec<Oid> change_tables;
    const Vec<Use> uses = objects != nullptr ? uses_of(objects) : Vec<Use>{};
    for (const Use &use : uses) {
        if (const std::optional<FlowOptions> flow = flow_that_fills(use.table)) {
            if (!targets.contains(flow->target))
                targets.push(flow->target);
        } else if (capture_that_fills(use.table)) {
            if (!change_tables.contains(use.table))
                change_tables.push(use.table);
        } else if (behavior == DROP_RESTRICT) {
            // The server is going to refuse, and says best why.
            return;
        }
    }
    for (const Use &use : uses) {
        if (flow_that_fills(use.table) || capture_that_fills(use.table))
            require_no_dependents(use);
    }

    for (const Use &use : behavior == DROP_CASCADE ? Span<Use>(uses) : Span<Use>()) {
        if (const std::optional<FlowOptions> flow = flow_that_fills(use.table)) {
            flow::lock_records(flow->target, AccessExclusiveLock);
            drop_doomed_parts(objects, use.table);
        }
    }
    // Targets first, so that the application does not wait for them too.
    for (const Oid target : targets)
        release_in_flow(target, objects);
    for (const Oid change_table : change_tables)
        release_in_change_table(change_table, objects, behavior);
}

} // namespace

void release_doomed_types(Node *statement)
{
    if (IsA(statement, DropStmt) && can_drop_types(*castNode(DropStmt, statement)))
        release(named_objects(*castNode(DropStmt, statement)), castNode(DropStmt, statement)->behavior);
    else if (IsA(statement, DropOwnedStmt))
        release(named_objects(*castNode(DropOwnedStmt, statement)), castNode(DropOwnedStmt, statement)->behavior);
}

void before_relabelling(const AlterEnumStmt &statement)
{
    const Oid type = LookupTypeNameOid(nullptr, makeTypeNameFromNameList(statement.typeName), true);
    if (!OidIsValid(type) || !pg::owns_type(type))
        return;
    for (const FlowOptions &flow : catalog::select_all<FlowOptions>()) {
        // Only a change of type that is still to be followed is worth a wait for the target.
        const Vec<Retyping> retypings = catalog::select<Retyping>("pkey", flow.id);
        follow_at_once(flow, [&](const FlowColumn &column) {
            bool has_it = false;
            if (retypings.find([&](const Retyping &step) { return step.id == column.id || flow.reads_view; }) !=
                nullptr)
                pg::for_each_type_within(get_typisdefined(column.type) ? column.type : InvalidOid,
                                         [&](Oid inner) { has_it = has_it || inner == type; });
            return has_it;
        });
    }
}

} // namespace cdc::migrate
