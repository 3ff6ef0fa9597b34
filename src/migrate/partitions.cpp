#include "migrate/partitions.h"

#include "capture/recorder.h"
#include "capture/track.h"
#include "capture/trigger_setup.h"
#include "migrate/reach.h"
#include "pg/expression.h"

namespace cdc::migrate {
namespace {

// The captures of the table and of those that it is a partition of.
Vec<Capture> captures_over(Oid table)
{
    Vec<Capture> captures;
    for (const Oid ancestor : pg::self_and_ancestors(table)) {
        if (const std::optional<Capture> capture = capture::find_capture(ancestor))
            captures.push(*capture);
    }
    return captures;
}

// With no trigger, as when pg_restore --clean is taking the database apart, there is nothing to record into.
void record_departure(const Capture &capture, Oid table, LOCKMODE mode)
{
    const bool recording = capture::has_row_trigger(capture) && pg::exists(capture.change_table);
    for (const Oid leaf : pg::leaves_of(table, mode)) {
        if (const std::optional<CaptureLeaf> entry = capture::find_leaf(capture, leaf)) {
            if (recording)
                capture::record_all_rows(capture, leaf, capture::ChangeType::Delete);
            capture::remove_leaf(*entry);
        }
    }
}

bool has_same_columns(Oid leaf, Oid table)
{
    const Vec<pg::Column> columns = pg::columns_of(table);
    const auto is_in_leaf = [&](const pg::Column &column) {
        const std::optional<pg::Column> own = pg::find_column(leaf, column.name);
        return own && own->type == column.type;
    };
    return columns.size() == pg::columns_of(leaf).size() && std::all_of(columns.begin(), columns.end(), is_in_leaf);
}

Vec<Oid> owned_tables(const DropStmt &drop)
{
    Vec<Oid> tables;
    for (List *name : pg::nodes_of<List>(drop.objects)) {
        const Oid table = relation_named(makeRangeVarFromNameList(name));
        // DROP TABLE also lets the schema's owner through.
        if (pg::is_own(table) || (pg::exists(table) && pg::owns_schema(get_rel_namespace(table))))
            tables.push(table);
    }
    return tables;
}

} // namespace

void after_attach(Oid partition)
{
    for (const Capture &capture : captures_over(partition)) {
        if (capture.source == partition || !capture::has_row_trigger(capture))
            continue;
        for (const Oid leaf : pg::leaves_of(partition, ShareRowExclusiveLock)) {
            if (get_rel_relkind(leaf) == RELKIND_RELATION && !capture::find_leaf(capture, leaf) &&
                !capture::has_left(capture, leaf)) {
                capture::add_leaf(capture, leaf);
                capture::record_all_rows(capture, leaf, capture::ChangeType::Insert);
            }
        }
    }
    check_still_trackable(partition);
}

void after_detach(Oid parent, Oid table)
{
    for (const Capture &capture : captures_over(parent))
        record_departure(capture, table, AccessExclusiveLock);
}

void before_drop_tables(const DropStmt &drop)
{
    const Vec<Oid> tables = owned_tables(drop);
    for (const Oid table : tables) {
        const Vec<Oid> line = pg::self_and_ancestors(table);
        if (line.size() == 1 || captures_over(line[1]).empty())
            continue;
        // In the order in which DROP TABLE is about to take them.
        LockRelationOid(line[1], AccessExclusiveLock);
        LockRelationOid(table, AccessExclusiveLock);
        if (!pg::exists(table) || !get_rel_relispartition(table))
            continue;

        for (const Capture &capture : captures_over(table)) {
            // Dropping the source itself deletes nothing from its history.
            const Vec<Oid> above = pg::self_and_ancestors(capture.source);
            if (above.find([&](Oid ancestor) { return tables.contains(ancestor); }) == nullptr)
                record_departure(capture, table, AccessExclusiveLock);
        }
    }
}

void before_alter_table(const AlterTableStmt &statement)
{
    bool sets_expression = false;
    for (const AlterTableCmd *step : pg::nodes_of<AlterTableCmd>(statement.cmds))
        sets_expression = sets_expression || pg::sets_expression(*step);
    const Oid table = sets_expression ? relation_named(statement.relation) : InvalidOid;
    if (!pg::is_own(table))
        return;
    const Vec<Capture> captures = captures_over(table);
    if (captures.empty() || captures.back().source == table)
        return;
    LockRelationOid(captures.back().source, ShareRowExclusiveLock);
    LockRelationOid(table, AccessExclusiveLock);
    pg::leaves_of(captures.back().source, ShareRowExclusiveLock);
}

std::optional<Capture> lock_for_migration(Oid table)
{
    const std::optional<Capture> capture = capture::lock_capture(table);
    for (const Oid leaf : capture ? pg::leaves_of(table, NoLock) : Vec<Oid>{}) {
        if (pg::is_being_detached(leaf, table) && !has_same_columns(leaf, table)) {
            LockRelationOid(leaf, AccessExclusiveLock);
            record_departure(*capture, leaf, NoLock);
        }
    }
    return capture;
}

void check_still_trackable(Oid table)
{
    for (const Capture &found : captures_over(table)) {
        const char *reason = capture::untrackable(table);
        if (reason == nullptr || (found.gap_version && !found.complete_from))
            continue;
        if (std::optional<Capture> capture = capture::lock_capture(found.source))
            capture::note_gap(*capture, capture::untrackable(found.source));
    }
}

} // namespace cdc::migrate
