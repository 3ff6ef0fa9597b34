#include "migrate/doomed_types.h"

#include "capture/mirror.h"
#include "catalog/store.h"
#include "flow/batch.h"
#include "flow/locks.h"
#include "pg/conversion.h"
#include "pg/expression.h"
#include "pg/session.h"
#include "pg/spi.h"
#include "target/convert.h"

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

// The columns that would go with the objects, in relations that would stay.
Vec<Use> uses_of(const char *objects)
{
    pg::Sql sql;
    sql << "WITH RECURSIVE doomed (class, object) AS ((" << objects
        << ") UNION SELECT classid, objid FROM pg_depend JOIN doomed ON (refclassid, refobjid) = (class, object) "
           "WHERE objsubid = 0) "
           "SELECT DISTINCT coalesce(pg_partition_root(objid), objid)::oid, attname::text FROM pg_depend JOIN doomed "
           "ON "
           "(refclassid, refobjid) = (class, object) JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid) "
           "WHERE classid = 'pg_class'::regclass AND class IN ('pg_type'::regclass, 'pg_collation'::regclass) "
           "AND (classid, objid) NOT IN (SELECT * FROM doomed) ORDER BY 1, 2";
    MemoryContext caller = CurrentMemoryContext;
    Vec<Use> uses;
    pg::as_owner(GetUserId(), nullptr, [&] {
        pg::with_latest_snapshot([&](Snapshot) {
            pg::query(sql, {}, [&](TupleTableSlot *row) {
                uses.push({DatumGetObjectId(row->tts_values[0]),
                           MemoryContextStrdup(caller, TextDatumGetCString(row->tts_values[1]))});
                return true;
            });
        });
    });
    return uses;
}

std::optional<FlowOptions> flow_that_fills(Oid table)
{
    for (const char *index : {"by_target", "by_ledger", "by_staging"}) {
        if (const std::optional<FlowOptions> flow = catalog::find<FlowOptions>(index, table))
            return flow;
    }
    return std::nullopt;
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

void release_in_flow(Oid target, const char *objects)
{
    flow::lock_records(target, AccessExclusiveLock);
    const std::optional<FlowOptions> options = find_flow(target);
    if (!options)
        return;
    Flow flow = load_flow(*options);
    // As text, a sequence would lose its order. It can go straight to its new type.
    if (flow.columns.find(
            [](const FlowColumn &column) { return column.is_essential() && pg::is_user_defined(column.type); })) {
        pg::attempt([&] {
            as_flow(flow, [&] {
                Flow locked = flow::lock_flow(target, "follow a migration");
                flow::catch_up(locked);
            });
        });
        flow = load_flow(catalog::get<FlowOptions>(options->id));
    }

    const Vec<Use> uses = uses_of(objects);
    as_flow(flow, [&] {
        target::release_types(flow, [&](Oid table, const char *column) {
            return uses.find([&](const Use &use) { return use.table == table && same_text(use.column, column); }) !=
                   nullptr;
        });
    });
}

void release_in_change_table(Oid change_table, const char *objects)
{
    // Its writers come from the source.
    const std::optional<Capture> found = capture_that_fills(change_table);
    if (found && uses_of(objects).find([&](const Use &use) { return use.table == found->source; }))
        LockRelationOid(found->source, AccessExclusiveLock);
    LockRelationOid(change_table, AccessExclusiveLock);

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

    // Targets first, so that the application does not wait for them too.
    for (const Oid target : targets)
        release_in_flow(target, objects);
    for (const Oid change_table : change_tables)
        release_in_change_table(change_table, objects);
}

} // namespace

void release_doomed_types(Node *statement)
{
    if (IsA(statement, DropStmt) && can_drop_types(*castNode(DropStmt, statement)))
        release(named_objects(*castNode(DropStmt, statement)), castNode(DropStmt, statement)->behavior);
    else if (IsA(statement, DropOwnedStmt))
        release(named_objects(*castNode(DropOwnedStmt, statement)), castNode(DropOwnedStmt, statement)->behavior);
}

} // namespace cdc::migrate
