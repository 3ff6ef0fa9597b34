#include "migrate/alterations.h"

#include "capture/mirror.h"
#include "capture/restoring.h"
#include "capture/track.h"
#include "catalog/polled_columns.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/job.h"
#include "migrate/conditions.h"
#include "migrate/guard.h"
#include "migrate/keys.h"
#include "migrate/partitions.h"
#include "migrate/reach.h"
#include "migrate/retyping.h"
#include "model/flow.h"
#include "pg/ddl.h"
#include "pg/expression.h"
#include "target/as_of.h"

namespace cdc::migrate {
namespace {

struct Rewrite {
    Oid table;
    Oid old_file;
};

// Those that the running statement has begun. An error may leave some behind, so they are dated.
Vec<Rewrite> &rewrites()
{
    static Vec<Rewrite> *begun = nullptr;
    static TimestampTz statement = 0;
    if (begun == nullptr)
        in_context(TopMemoryContext, [] { begun = make<Vec<Rewrite>>(); });
    if (std::exchange(statement, GetCurrentStatementStartTimestamp()) != GetCurrentStatementStartTimestamp())
        begun->clear();
    return *begun;
}

// The tables whose rows the statement reached. SET EXPRESSION alone may name a partition, whose rows are its
// ancestors' too.
Vec<Oid> altered_tables(const AlterTableStmt &statement, Oid relation)
{
    const bool only = statement.objtype == OBJECT_TABLE && !statement.relation->inh;
    Vec<Oid> tables = only ? Vec<Oid>{relation} : with_heirs(relation);
    for (const Oid ancestor : pg::self_and_ancestors(relation)) {
        if (ancestor != relation)
            tables.push(ancestor);
    }
    return tables;
}

void follow_columns(const Vec<Oid> &tables, Span<capture::TypeChange> changes)
{
    // Another event trigger may run statements of its own before ours, so each takes only its own tables' entries.
    Vec<Oid> rewritten;
    for (Rewrite &rewrite : rewrites()) {
        if (tables.contains(rewrite.table) && pg::file_number_of(rewrite.table) != rewrite.old_file)
            rewritten.push(std::exchange(rewrite.table, InvalidOid));
    }

    for (const Oid table : tables) {
        if (std::optional<Capture> capture = lock_for_migration(table)) {
            const bool was_rewritten =
                pg::leaves_of(table, NoLock).find([&](Oid leaf) { return rewritten.contains(leaf); }) != nullptr;
            capture::mirror_columns(*capture, {was_rewritten, changes, std::nullopt});
        }
        note_type_changes(table, changes);
    }
}

void follow_column_rename(Oid relation, const char *from, const char *to)
{
    for (const Oid table : with_heirs(relation)) {
        if (pg::find_column(table, from))
            continue;
        if (const std::optional<Capture> capture = lock_for_migration(table))
            capture::mirror_rename(*capture, from, to);
        catalog::note_renamed_column(table, from, to);
    }
}

void follow_owner(Oid table)
{
    const Oid owner = pg::owner_of(table);
    if (const std::optional<Capture> capture = capture::find_capture(table))
        pg::set_owner(capture->change_table, owner);
    for (FlowOptions &reader : catalog::select<FlowOptions>("by_source", table))
        catalog::note_source_owner(reader);
    if (std::optional<FlowOptions> flow = find_flow(table)) {
        for (const Helper &helper : helpers)
            pg::set_owner((*flow).*helper.table, owner);
        target::refresh_as_of(*flow);
        flow::hand_over_job(*flow);
    }
}

void follow_triggers(Oid table, bool all_enabled_always)
{
    for (const Oid ancestor : pg::self_and_ancestors(table)) {
        std::optional<Capture> capture = capture::lock_capture(ancestor);
        // A restore enables triggers one by one, and that is no sign of trouble.
        if (capture && !capture::being_restored(*capture) && !(all_enabled_always && capture->complete_from))
            capture::note_trigger_state(*capture, table);
    }
}

void after_inheritance(Oid parent)
{
    guard_parent(parent);
    check_still_trackable(parent);
}

void after_alter_table(const AlterTableStmt &statement)
{
    const Oid table = relation_named(statement.relation);
    if (!OidIsValid(table) || statement.objtype == OBJECT_INDEX)
        return;

    const Vec<AlterTableCmd *> steps = pg::nodes_of<AlterTableCmd>(statement.cmds);
    const auto has_step = [&](AlterTableType type) {
        return steps.find([&](const AlterTableCmd *step) { return step->subtype == type; }) != nullptr;
    };
    const Vec<capture::TypeChange> changes = type_changes(statement);
    if (has_step(AT_AddColumn) || !changes.empty())
        follow_columns(altered_tables(statement, table), changes);
    for (const Oid altered : has_step(AT_DropColumn) ? altered_tables(statement, table) : Vec<Oid>{}) {
        if (const std::optional<Capture> capture = capture::lock_capture(altered))
            capture::mirror_successions(*capture);
    }

    for (const AlterTableCmd *step : steps) {
        switch (step->subtype) {
        case AT_AttachPartition:
            if (const Oid partition = relation_named(castNode(PartitionCmd, step->def)->name); OidIsValid(partition))
                after_attach(partition);
            break;
        case AT_DetachPartition:
        case AT_DetachPartitionFinalize:
            after_detach(table, relation_named(castNode(PartitionCmd, step->def)->name));
            break;
        case AT_AddInherit:
            after_inheritance(relation_named(castNode(RangeVar, step->def)));
            break;
        case AT_SetUnLogged:
            check_still_trackable(table);
            break;
        case AT_DropColumn:
            guard_columns(table);
            break;
        case AT_AddConstraint:
            note_added_key(table);
            break;
        case AT_ChangeOwner:
            follow_owner(table);
            break;
        case AT_EnableAlwaysTrig:
        case AT_EnableTrig:
        case AT_EnableReplicaTrig:
        case AT_DisableTrig:
        case AT_EnableTrigAll:
        case AT_DisableTrigAll:
        case AT_EnableTrigUser:
        case AT_DisableTrigUser:
            if (!pg::in_own_ddl())
                follow_triggers(table, step->subtype == AT_EnableAlwaysTrig);
            break;
        default:
            break;
        }
    }
}

void remember_names_in(Oid schema)
{
    Vec<Oid> sources;
    for (const Capture &capture : catalog::select_all<Capture>())
        sources.push(capture.source);
    for (const FlowOptions &flow : catalog::select_all<FlowOptions>())
        sources.push(flow.source);
    for (const Oid source : sources) {
        if (pg::exists(source) && get_rel_namespace(source) == schema)
            catalog::remember_source_name(source, pg::name_of(source));
    }
}

void after_move(Oid relation)
{
    if (std::optional<FlowOptions> flow = find_flow(relation))
        target::refresh_as_of(*flow);

    catalog::remember_source_name(relation, pg::name_of(relation));
    const char *description = psprintf("renamed or moved to %s", pg::qualified_name(relation));
    if (const std::optional<Capture> capture = capture::find_capture(relation))
        catalog::log_schema_change(capture->id, description);
    for (const FlowOptions &flow : catalog::select<FlowOptions>("by_source", relation))
        catalog::log_schema_change(flow.id, description);
}

void after_rename(const RenameStmt &rename)
{
    if (rename.renameType == OBJECT_COLUMN || rename.renameType == OBJECT_ATTRIBUTE) {
        if (const Oid relation = relation_named(rename.relation); OidIsValid(relation)) {
            guard_columns(relation);
            follow_column_rename(relation, rename.subname, rename.newname);
        }
    } else if (rename.renameType == OBJECT_SCHEMA) {
        const Oid schema = get_namespace_oid(rename.newname, false);
        remember_names_in(schema);
        for (FlowOptions &flow : catalog::select_all<FlowOptions>()) {
            if (get_rel_namespace(flow.target) == schema)
                target::refresh_as_of(flow);
        }
    } else if (rename.relation != nullptr) {
        for (const Oid relation : touched_relations())
            after_move(relation);
    }
}

void after_create_tables()
{
    for (const Oid table : touched_relations()) {
        if (get_rel_relispartition(table)) {
            after_attach(table);
            continue;
        }
        for (const Oid parent : query_oids(psprintf("SELECT inhparent FROM pg_inherits WHERE inhrelid = %u", table)))
            after_inheritance(parent);
    }
}

} // namespace

void note_rewrite()
{
    const Oid table = query_oids("SELECT pg_event_trigger_table_rewrite_oid()")[0];
    rewrites().push({table, pg::file_number_of(table)});
}

void before_move(Node *statement)
{
    const RangeVar *name = nullptr;
    if (IsA(statement, AlterObjectSchemaStmt))
        name = castNode(AlterObjectSchemaStmt, statement)->relation;
    if (IsA(statement, RenameStmt)) {
        const RenameStmt *rename = castNode(RenameStmt, statement);
        if (rename->renameType == OBJECT_SCHEMA)
            remember_names_in(get_namespace_oid(rename->subname, true));
        // Columns, constraints and the like have a name of their own here.
        name = rename->subname == nullptr ? rename->relation : nullptr;
    }
    if (const Oid relation = name != nullptr ? relation_named(name) : InvalidOid; OidIsValid(relation))
        catalog::remember_source_name(relation, pg::name_of(relation));
}

void after_statement(Node *statement)
{
    reprint_conditions(statement);
    if (IsA(statement, AlterTableStmt)) {
        after_alter_table(*castNode(AlterTableStmt, statement));
    } else if (IsA(statement, IndexStmt) && castNode(IndexStmt, statement)->unique) {
        note_added_key(relation_named(castNode(IndexStmt, statement)->relation));
    } else if (IsA(statement, RenameStmt)) {
        after_rename(*castNode(RenameStmt, statement));
    } else if (IsA(statement, AlterEnumStmt) && castNode(AlterEnumStmt, statement)->oldVal != nullptr) {
        const AlterEnumStmt *rename = castNode(AlterEnumStmt, statement);
        capture::mirror_label_rename(typenameTypeId(nullptr, makeTypeNameFromNameList(rename->typeName)),
                                     rename->oldVal, rename->newVal);
    } else if (IsA(statement, AlterObjectSchemaStmt) &&
               castNode(AlterObjectSchemaStmt, statement)->relation != nullptr) {
        for (const Oid relation : touched_relations())
            after_move(relation);
    } else if (IsA(statement, CreateSchemaStmt) ||
               ((IsA(statement, CreateStmt) || IsA(statement, CreateForeignTableStmt)) &&
                reinterpret_cast<CreateStmt *>(statement)->inhRelations != NIL)) {
        after_create_tables();
    } else if (IsA(statement, CreateTrigStmt) && castNode(CreateTrigStmt, statement)->replace && !pg::in_own_ddl()) {
        follow_triggers(relation_named(castNode(CreateTrigStmt, statement)->relation), false);
    }
}

} // namespace cdc::migrate
