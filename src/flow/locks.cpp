#include "flow/locks.h"

#include "catalog/locks.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "model/error_context.h"
#include "pg/give_way.h"
#include "source/kinds.h"

namespace cdc::flow {
namespace {

using catalog::Wanted;

Vec<Wanted> input_locks(const Flow &flow)
{
    Vec<Wanted> locks;
    for (const Oid input : source::open_source(flow).inputs()) {
        if (OidIsValid(input)) {
            pg::note_input(input);
            locks.push({pg::lock_tag_of(input), AccessShareLock});
        }
    }
    return locks;
}

void take_successor(Flow &flow)
{
    Oid successor = InvalidOid;
    // The name may pass on while we wait.
    for (Oid found; (found = catalog::find_successor(flow.options)) != successor;) {
        successor = found;
        if (OidIsValid(found))
            LockRelationOid(found, AccessShareLock);
    }
    if (!OidIsValid(successor))
        return;
    flow.options.source = successor;
    catalog::save(flow.options);
    catalog::log_schema_change(flow.options.id, "dropped and created again");
    ereport(NOTICE, errmsg("flow %s now reads %s, which has the name of its dropped source", flow.name(),
                           pg::qualified_name(successor)));
}

} // namespace

Vec<Wanted> locks_of(const Flow &flow)
{
    const Oid target = flow.target();
    Vec<Wanted> locks = input_locks(flow);
    locks.push({catalog::lock_tag(catalog::Lock::Flow, target), ExclusiveLock});
    locks.push({pg::lock_tag_of(target), RowExclusiveLock});
    // Facts take turns with the dimensions that their foreign keys refer to. A version could go just as it is used.
    for (const Oid referenced : flow.options.reads_view ? pg::tables_referenced_by(target) : Vec<Oid>{}) {
        if (referenced != target && find_flow(referenced))
            locks.push({catalog::lock_tag(catalog::Lock::Flow, referenced), ShareLock});
    }
    return locks;
}

Flow lock_flow(Oid target, const char *action)
{
    const Flow unlocked = load_flow_without_columns(require_flow(target, action));
    naming_flow_in_errors(unlocked, [&] { catalog::lock_together(locks_of(unlocked)); });
    Flow flow = load_flow(require_flow(target, action));
    take_successor(flow);
    return flow;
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

Flow lock_for_verifying(Oid target)
{
    const Flow unlocked = load_flow_without_columns(require_flow(target, "verify its flow"));
    Vec<Oid> tables{unlocked.options.source};
    for (const Capture &capture : unlocked.captures) {
        tables.push(capture.source);
        tables.push(capture.change_table);
    }
    for (const Oid table : tables) {
        if (OidIsValid(table))
            LockRelationOid(table, AccessShareLock);
    }
    return load_flow(require_flow(target, "verify its flow"));
}

void lock_records(Oid target, LOCKMODE target_mode)
{
    catalog::take_lock(catalog::Lock::Flow, target, ExclusiveLock);
    pg::lock_existing(target, target_mode);
}

FlowOptions lock_progress(Oid target, const char *action)
{
    require_flow(target, action);
    catalog::take_lock(catalog::Lock::Flow, target, ExclusiveLock);
    catalog::take_lock(catalog::Lock::Audit, require_flow(target, action).id, ExclusiveLock);
    // Looked up again, as the target may have been dropped during that wait.
    return require_flow(target, action);
}

Vec<Oid> lock_before_snapshot(const Flow &flow)
{
    Vec<Oid> locked = source::open_source(flow).lock_before_snapshot();
    for (const Oid input : locked)
        pg::note_input(input);
    for (const Oid table : flow.indexed_tables()) {
        if (!pg::exists(table))
            continue;
        LockRelationOid(table, AccessShareLock);
        for (const Oid leaf : pg::leaves_of(table, AccessShareLock))
            locked.push(leaf);
    }
    return locked;
}

} // namespace cdc::flow
