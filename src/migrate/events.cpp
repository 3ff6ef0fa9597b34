#include "migrate/events.h"

#include "capture/restoring.h"
#include "capture/transaction.h"
#include "capture/trigger_setup.h"
#include "catalog/store.h"
#include "migrate/alterations.h"
#include "migrate/conditions.h"
#include "migrate/doomed_types.h"
#include "migrate/drops.h"
#include "migrate/guard.h"
#include "migrate/partitions.h"
#include "migrate/reach.h"
#include "migrate/retyping.h"
#include "pg/expression.h"
#include "pg/session.h"

namespace cdc::migrate {
namespace {

// The statement may be dropping or upgrading the extension itself.
bool is_ready()
{
    return !(creating_extension && CurrentExtensionObject == get_extension_oid("cdc_scd", true)) &&
           catalog::is_installed();
}

// The two ends of each table under pg_restore --disable-triggers. The catalog may still be empty.
void after_switching_all_triggers(Node *statement)
{
    const AlterTableStmt *alter = IsA(statement, AlterTableStmt) ? castNode(AlterTableStmt, statement) : nullptr;
    if (alter == nullptr || alter->cmds == NIL)
        return;
    const AlterTableType step = linitial_node(AlterTableCmd, alter->cmds)->subtype;
    if (step == AT_DisableTrigAll && catalog::is_catalog_table(relation_named(alter->relation)))
        capture::note_restore();
    if (step == AT_EnableTrigAll)
        capture::mend_restored_triggers(relation_named(alter->relation));
}

bool may_drop_the_extension(Node *statement)
{
    if (IsA(statement, DropOwnedStmt)) {
        const Oid owner = pg::owner_of(catalog::relation_oid(Capture::table));
        for (const RoleSpec *role : pg::nodes_of<RoleSpec>(castNode(DropOwnedStmt, statement)->roles)) {
            if (get_rolespec_oid(role, true) == owner)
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
    before_move(statement);
    if (IsA(statement, AlterEnumStmt) && castNode(AlterEnumStmt, statement)->oldVal != nullptr)
        before_relabelling(*castNode(AlterEnumStmt, statement));
    read_conditions(statement);
    if (IsA(statement, AlterTableStmt)) {
        before_alter_table(*castNode(AlterTableStmt, statement));
        before_retyping(*castNode(AlterTableStmt, statement));
    }
    release_doomed_types(statement);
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
            after_switching_all_triggers(event.parsetree);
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
                after_drops(event.parsetree);
            else
                after_statement(event.parsetree);
        });
    });
}

} // namespace cdc::migrate
