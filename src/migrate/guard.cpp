#include "migrate/guard.h"

#include "capture/change_table.h"
#include "capture/mirror.h"
#include "catalog/store.h"
#include "migrate/reach.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/expression.h"
#include "pg/session.h"

namespace cdc::migrate {
namespace {

constexpr const char *alter_the_source = "Alter the source instead: its change table follows.";

struct Refusal {
    // Goes between "cannot" and the table.
    const char *action = nullptr;
    const char *hint = alter_the_source;
    // A dump of an earlier release may do this, and must restore.
    bool dumped = true;
};

constexpr Refusal of_constraint{"add a constraint to", "Put it on the source, or on a flow's target."};
constexpr Refusal of_inheritance{"use inheritance or partitioning on", "cdc_scd.purge() keeps a change table small."};

void refuse_on_own_table(Oid table, const Refusal &refusal)
{
    if (refusal.action == nullptr || pg::in_own_ddl())
        return;
    if (catalog::is_catalog_table(table))
        fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             psprintf("cannot %s %s, which is part of cdc_scd's catalog", refusal.action, pg::qualified_name(table)),
             "It can take indexes that are not unique, and AFTER triggers for each row.");
    if (catalog::find<Capture>("by_change_table", table) && !(refusal.dumped && pg::has_dump_settings()))
        fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             psprintf("cannot %s change table %s, because its capture depends on it", refusal.action,
                      pg::qualified_name(table)),
             refusal.hint);
}

bool is_own_primary_key(const Constraint &constraint)
{
    const Vec<const char *> order = capture::change_order();
    return constraint.contype == CONSTR_PRIMARY && !constraint.deferrable &&
           equal(constraint.keys, list_make2(makeString(pstrdup(order[0])), makeString(pstrdup(order[1]))));
}

Refusal refusal_of(const AlterTableCmd &step, Oid table)
{
    switch (step.subtype) {
    case AT_AddColumn:
        return {"add a column to", "Add it to the source. For columns of your own, copy the changes with a stream."};
    case AT_ColumnDefault:
        return {step.def != nullptr ? "set a default in" : nullptr};
    case AT_AlterColumnType:
        return {"retype a column of", alter_the_source, false};
    case AT_DropColumn:
    case AT_DropNotNull:
        return {catalog::is_catalog_table(table) ? "alter a column of" : nullptr};
    case AT_AddConstraint:
        return is_own_primary_key(*castNode(Constraint, step.def)) ? Refusal{} : of_constraint;
    case AT_SetNotNull:
        return of_constraint;
    case AT_AddInherit:
    case AT_AddOf:
        return of_inheritance;
    default:
        return {step.subtype == AT_SetUnLogged || pg::sets_access_method(step) ? "change the storage of" : nullptr,
                "It must be a logged table of the default kind.", false};
    }
}

void guard_alter_table(const AlterTableStmt &statement)
{
    const Oid named = relation_named(statement.relation);
    if (!OidIsValid(named))
        return;
    for (const AlterTableCmd *step : pg::nodes_of<AlterTableCmd>(statement.cmds)) {
        if (step->subtype == AT_AttachPartition)
            refuse_on_own_table(relation_named(castNode(PartitionCmd, step->def)->name), of_inheritance);
        if (const Refusal refusal = refusal_of(*step, named); refusal.action != nullptr) {
            for (const Oid table : with_heirs(named))
                refuse_on_own_table(table, refusal);
        }
    }
}

// One that has the whole primary key refuses no row, and is what pg_repack builds.
void guard_unique_index(const IndexStmt &index)
{
    const Oid table = relation_named(index.relation);
    Vec<const char *> columns;
    for (const IndexElem *element : pg::nodes_of<IndexElem>(index.indexParams))
        columns.push(element->name);
    const Vec<const char *> key =
        catalog::is_catalog_table(table) ? pg::primary_key_of(table) : capture::change_order();
    if (!std::all_of(key.begin(), key.end(), [&](const char *name) { return has_name(columns, name); }))
        refuse_on_own_table(table,
                            {"add a unique index to", "It would refuse writes to the source. Leave out UNIQUE."});
}

void guard_trigger(const CreateTrigStmt &trigger)
{
    const bool fires =
        trigger.row && trigger.timing == TRIGGER_TYPE_AFTER && !trigger.isconstraint && trigger.transitionRels == NIL;
    if (!fires && trigger.events != TRIGGER_TYPE_TRUNCATE)
        refuse_on_own_table(relation_named(trigger.relation),
                            {"add such a trigger to", "Use a plain AFTER trigger FOR EACH ROW."});
}

} // namespace

void guard_statement(Node *statement)
{
    if (IsA(statement, AlterTableStmt)) {
        guard_alter_table(*castNode(AlterTableStmt, statement));
    } else if (IsA(statement, IndexStmt) && castNode(IndexStmt, statement)->unique) {
        guard_unique_index(*castNode(IndexStmt, statement));
    } else if (IsA(statement, CreateTrigStmt)) {
        guard_trigger(*castNode(CreateTrigStmt, statement));
    } else if (IsA(statement, RuleStmt)) {
        refuse_on_own_table(relation_named(castNode(RuleStmt, statement)->relation),
                            {"add a rule to", "Use an AFTER trigger FOR EACH ROW."});
    }
}

void guard_parent(Oid parent)
{
    refuse_on_own_table(parent, of_inheritance);
}

void guard_columns(Oid table)
{
    for (const Oid heir : pg::in_own_ddl() ? Vec<Oid>{} : with_heirs(table)) {
        const std::optional<Capture> capture = catalog::find<Capture>("by_change_table", heir);
        if (!capture || !OidIsValid(capture->source))
            continue;
        const auto is_missing = [&](const pg::Column &added) { return !pg::find_column(heir, added.name); };
        if (capture::added_columns().find(is_missing) != nullptr || !capture::is_mirrored(*capture))
            refuse_on_own_table(heir, {"drop or rename that column of", alter_the_source, false});
    }
}

} // namespace cdc::migrate
