#include "migrate/drops.h"

#include "capture/lapses.h"
#include "capture/mirror.h"
#include "capture/track.h"
#include "capture/trigger_setup.h"
#include "catalog/polled_columns.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/drop.h"
#include "migrate/keys.h"
#include "migrate/partitions.h"
#include "model/flow.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::migrate {
namespace {

struct Dropped {
    enum Kind { Relation, Column, Trigger, Index } kind;
    // For a trigger, its table, or InvalidOid if that has gone too.
    Oid relation;
    // A column's own name; otherwise the qualified one.
    const char *name;
    // Named in the statement, rather than reached by a dependency.
    bool original;
    // Only for a relation.
    pg::TableName last_name{};
};

Vec<Dropped> dropped_objects()
{
    MemoryContext lasting = CurrentMemoryContext;
    Vec<Dropped> objects;
    pg::Sql sql;
    sql << "SELECT objid, original, object_type = 'trigger', object_identity, address_names[1], address_names[2], "
           "address_names[3], object_type = 'index' FROM pg_event_trigger_dropped_objects() WHERE NOT is_temporary AND "
           "object_type IN "
           "('table', 'view', 'materialized view', 'foreign table', 'table column', 'foreign table column', 'trigger', "
           "'index')";
    pg::as_owner(GetUserId(), nullptr, [&] {
        pg::query(sql, {}, [&](TupleTableSlot *row) {
            const auto field = [&](int column) {
                return MemoryContextStrdup(lasting, TextDatumGetCString(row->tts_values[column]));
            };
            const Oid oid = DatumGetObjectId(row->tts_values[0]);
            const bool original = DatumGetBool(row->tts_values[1]);
            if (DatumGetBool(row->tts_values[7]))
                objects.push({Dropped::Index, oid, field(3), original});
            else if (row->tts_isnull[6])
                objects.push(
                    {Dropped::Relation, oid, field(3), original, {get_namespace_oid(field(4), true), field(5)}});
            else if (!DatumGetBool(row->tts_values[2]))
                objects.push({Dropped::Column, oid, field(6), original});
            else
                objects.push({Dropped::Trigger, get_relname_relid(field(5), get_namespace_oid(field(4), true)),
                              field(3), original});
            return true;
        });
    });
    return objects;
}

void after_drop_of_source(const Dropped &dropped)
{
    catalog::remember_source_name(dropped.relation, dropped.last_name);
    for (FlowOptions &flow : catalog::select<FlowOptions>("by_source", dropped.relation)) {
        flow.source = InvalidOid;
        catalog::save(flow);
    }
    std::optional<Capture> capture = capture::lock_capture(dropped.relation);
    if (!capture)
        return;
    if (catalog::flows_reading(capture->id).empty()) {
        capture::end_capture(*capture, false);
        return;
    }
    capture::let_source_go(*capture, psprintf("dropped table %s", dropped.name));
}

void after_drop_of_change_table(const Dropped &dropped)
{
    const std::optional<Capture> capture = catalog::find<Capture>("by_change_table", dropped.relation);
    if (!capture)
        return;
    if (dropped.original && capture::has_row_trigger(*capture))
        fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             psprintf("cannot drop change table %s, because the capture of %s depends on it", dropped.name,
                      pg::qualified_name(capture->source)),
             "Drop its flows, and call cdc_scd.untrack() with drop_changes => true.");
    if (pg::exists(capture->source))
        LockRelationOid(capture->source, AccessExclusiveLock);
    capture::end_capture(*capture, false);
}

// DROP TABLE records a partition's rows and takes it off the list beforehand. One that is still on it went unseen.
void after_drop_of_leaf(const Dropped &dropped)
{
    capture::forget_lapses_of_table(dropped.relation);
    for (const CaptureLeaf &leaf : catalog::select<CaptureLeaf>("pkey", dropped.relation)) {
        catalog::remove(leaf);
        std::optional<Capture> capture = capture::lock_capture(catalog::get<Capture>(leaf.capture_id).source);
        if (capture && capture->capture_deletes)
            capture::note_gap(*capture, psprintf("partition %s was dropped along with another object", dropped.name));
    }
}

// The catalog must not keep the number of a table that is gone, which another table may get after a restore.
void after_drop_of_helper(const Dropped &dropped)
{
    std::optional<FlowOptions> flow = catalog::flow_with_helper(dropped.relation);
    if (!flow)
        return;
    for (const Helper &helper : helpers) {
        if ((*flow).*helper.table == dropped.relation)
            (*flow).*helper.table = InvalidOid;
    }
    catalog::save(*flow);
}

void after_drop_of_part(const Dropped &dropped)
{
    if (!pg::exists(dropped.relation))
        return;
    if (dropped.kind == Dropped::Column) {
        catalog::note_dropped_column(dropped.relation, dropped.name);
        if (const std::optional<Capture> capture = lock_for_migration(dropped.relation))
            capture::mirror_drop(*capture, dropped.name);
        return;
    }
    for (const Oid ancestor : dropped.original ? pg::self_and_ancestors(dropped.relation) : Vec<Oid>{}) {
        if (std::optional<Capture> capture = capture::lock_capture(ancestor))
            capture::note_trigger_state(*capture, dropped.relation);
    }
}

} // namespace

void after_drops(const Node *statement)
{
    const Vec<Dropped> objects = dropped_objects();
    const auto for_each_relation = [&](void (*handle)(const Dropped &)) {
        for (const Dropped &dropped : objects) {
            if (dropped.kind == Dropped::Relation)
                handle(dropped);
        }
    };

    // Each step leaves only tables that still exist for the next.
    for_each_relation(after_drop_of_source);
    for_each_relation(after_drop_of_change_table);
    for_each_relation([](const Dropped &dropped) {
        if (const std::optional<FlowOptions> flow = find_flow(dropped.relation))
            flow::forget_flow(*flow);
    });
    for_each_relation(after_drop_of_helper);
    for_each_relation(after_drop_of_leaf);
    for (const Dropped &dropped : objects) {
        if (dropped.kind == Dropped::Column || dropped.kind == Dropped::Trigger)
            after_drop_of_part(dropped);
    }
    for (const Dropped &dropped : objects) {
        // ALTER TABLE may have more to mirror first.
        const bool is_due = dropped.kind == Dropped::Column && !IsA(statement, AlterTableStmt);
        if (const std::optional<Capture> capture = is_due ? capture::lock_capture(dropped.relation) : std::nullopt)
            capture::mirror_successions(*capture);
    }
    if (objects.find([](const Dropped &dropped) { return dropped.kind == Dropped::Index; }))
        note_dropped_keys();
}

} // namespace cdc::migrate
