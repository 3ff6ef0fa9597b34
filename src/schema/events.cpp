#include "schema/events.h"

#include "capture/transaction.h"
#include "capture/trigger_setup.h"
#include "catalog/store.h"
#include "pg/session.h"
#include "schema/alterations.h"
#include "schema/drops.h"
#include "schema/guard.h"
#include "schema/partitions.h"

namespace cdc::schema {
namespace {

// The statement may be dropping or upgrading the extension itself.
bool is_ready()
{
    return !(creating_extension && CurrentExtensionObject == get_extension_oid("cdc_scd", true)) &&
           catalog::is_installed();
}

// A restore may not have reached the catalog yet, so this does not depend on it.
void after_enabling_all_triggers(Node *statement)
{
    if (!IsA(statement, AlterTableStmt))
        return;
    const AlterTableStmt *alter = castNode(AlterTableStmt, statement);
    if (alter->cmds != NIL && linitial_node(AlterTableCmd, alter->cmds)->subtype == AT_EnableTrigAll)
        capture::mend_restored_triggers(RangeVarGetRelid(alter->relation, NoLock, true));
}

bool may_drop_the_extension(Node *statement)
{
    if (IsA(statement, DropOwnedStmt)) {
        const Oid owner = pg::owner_of(catalog::relation_oid(Capture::table));
        const List *roles = castNode(DropOwnedStmt, statement)->roles;
        for (int i = 0; i < list_length(roles); i++) {
            if (get_rolespec_oid(list_nth_node(RoleSpec, roles, i), true) == owner)
                return true;
        }
    }
    if (!IsA(statement, DropStmt))
        return false;
    const DropStmt *drop = castNode(DropStmt, statement);
    return drop->removeType == OBJECT_EXTENSION ||
           (drop->removeType == OBJECT_SCHEMA && list_member(drop->objects, makeString(pstrdup(catalog::schema_name))));
}

void before_statement(Node *statement)
{
    if (IsA(statement, AlterTableStmt))
        before_alter_table(*castNode(AlterTableStmt, statement));
    if (IsA(statement, DropStmt) && castNode(DropStmt, statement)->removeType == OBJECT_TABLE)
        before_drop_tables(*castNode(DropStmt, statement));
    // The commit will have no counter to draw from.
    if (may_drop_the_extension(statement))
        capture::stamp_early();
}

} // namespace

void handle_event(const EventTriggerData &event)
{
    with_scratch_memory([&] {
        if (!is_ready())
            return;
        if (same_text(event.event, "ddl_command_end"))
            after_enabling_all_triggers(event.parsetree);
        if (same_text(event.event, "ddl_command_start"))
            guard_statement(event.parsetree);
        if (catalog::is_empty(Capture::table) && catalog::is_empty(FlowOptions::table))
            return;
        // The end of DETACH CONCURRENTLY has no snapshot, and an old one would miss rows.
        pg::with_latest_snapshot([&](Snapshot) {
            if (same_text(event.event, "ddl_command_start"))
                before_statement(event.parsetree);
            else if (same_text(event.event, "table_rewrite"))
                note_rewrite();
            else if (same_text(event.event, "sql_drop"))
                after_drops();
            else
                after_statement(event.parsetree);
        });
    });
}

} // namespace cdc::schema
