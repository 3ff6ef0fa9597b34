#include "model/flow.h"

#include "catalog/condition_text.h"
#include "catalog/locks.h"
#include "catalog/store.h"
#include "pg/error.h"
#include "pg/give_way.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc {
namespace {

using catalog::Wanted;

// What a migration locks. A captured source is among them only for a first load: TRUNCATE must not wait for a batch.
Vec<Wanted> input_locks(const Flow &flow)
{
    Vec<Wanted> locks;
    const bool reads_source = !flow.capture || !flow.progress.loaded;
    for (const Oid input :
         {flow.capture ? flow.change_table() : InvalidOid, reads_source ? flow.source() : InvalidOid}) {
        if (OidIsValid(input)) {
            pg::note_input(input);
            locks.push({pg::lock_tag_of(input), AccessShareLock});
        }
    }
    return locks;
}

Flow without_columns(const FlowOptions &options)
{
    return {options,
            {},
            catalog::get<Progress>(options.id),
            catalog::find<Capture>("pkey", options.capture_id.value_or(0))};
}

} // namespace

FlowColumn *Flow::column(ColumnId id) const
{
    return columns.find([&](const FlowColumn &column) { return column.id == id; });
}

Vec<FlowColumn *> Flow::held_columns() const
{
    Vec<FlowColumn *> found;
    for (FlowColumn &column : columns) {
        if (column.held())
            found.push(&column);
    }
    return found;
}

Vec<FlowColumn *> Flow::read_columns() const
{
    const Vec<ColumnId> tested = catalog::condition_columns(options);
    Vec<FlowColumn *> found;
    for (FlowColumn &column : columns) {
        if (column.live() &&
            (column.held() || column.sequence_position || column.order_position || tested.contains(column.id)))
            found.push(&column);
    }
    return found;
}

Vec<FlowColumn *> Flow::in_role(std::optional<int32> FlowColumn::*position) const
{
    Vec<FlowColumn *> found;
    for (FlowColumn &column : columns) {
        if (column.*position)
            found.push(&column);
    }
    std::sort(found.begin(), found.end(), [&](FlowColumn *a, FlowColumn *b) { return a->*position < b->*position; });
    return found;
}

std::optional<FlowOptions> find_flow(Oid target)
{
    return catalog::find<FlowOptions>("by_target", target);
}

FlowOptions require_flow(Oid target, const char *action)
{
    const std::optional<FlowOptions> options = find_flow(target);
    if (!options)
        fail(ERRCODE_UNDEFINED_OBJECT, psprintf("%s is not the target of a flow", pg::qualified_name(target)),
             "A flow is named by its target, not its source. cdc_scd.flows lists yours.");
    pg::require_owner(target, action);
    return *options;
}

Flow load_flow(const FlowOptions &options)
{
    Flow flow = without_columns(options);
    flow.columns = catalog::select<FlowColumn>("pkey", options.id);
    return flow;
}

Flow lock_flow(Oid target, const char *action)
{
    // DDL changes a flow's records under an exclusive lock on one of these, so they are read afterwards.
    Vec<Wanted> locks = input_locks(without_columns(require_flow(target, action)));
    locks.push({catalog::lock_tag(catalog::Lock::Flow, target), ExclusiveLock});
    locks.push({pg::lock_tag_of(target), RowExclusiveLock});
    catalog::lock_together(locks);
    return load_flow(require_flow(target, action));
}

void lock_target_exclusively(Flow &flow)
{
    Vec<Wanted> locks = input_locks(flow);
    for (const Wanted &lock : locks)
        LockRelease(&lock.tag, lock.mode, false);
    locks.push({pg::lock_tag_of(flow.target()), AccessExclusiveLock});
    catalog::lock_together(locks);
    flow = load_flow(catalog::get<FlowOptions>(flow.options.id));
}

Vec<Oid> lock_before_snapshot(const Flow &flow)
{
    Vec<Oid> locked = flow.capture ? Vec<Oid>{} : pg::lock_relations_of(source_query(flow));
    for (const Oid input : locked)
        pg::note_input(input);
    for (const Oid table : {flow.target(), flow.options.ledger, flow.options.seen}) {
        if (!pg::exists(table))
            continue;
        LockRelationOid(table, AccessShareLock);
        for (const Oid leaf : pg::leaves_of(table, AccessShareLock))
            locked.push(leaf);
    }
    return locked;
}

pg::Sql source_query(const Flow &flow)
{
    Vec<const char *> names;
    for (const FlowColumn *column : flow.read_columns())
        names.push(column->source_name);
    pg::Sql sql;
    sql << "SELECT " << pg::name_list(names) << " FROM " << pg::Table{flow.source()};
    return sql;
}

void as_flow(const Flow &flow, Action body)
{
    pg::as_owner(pg::owner_of(flow.target()), flow.options.time_zone, body);
}

} // namespace cdc
