#include "flow/graph.h"

#include "catalog/locks.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "model/flow.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::flow {
namespace {

// InvalidOid stands for one that the flow does not have, or that was dropped.
Vec<Oid> sources_of(const FlowOptions &flow)
{
    Vec<Oid> sources{flow.source, catalog::find_successor(flow)};
    // A view tells its tables of today by itself.
    for (const Capture &capture : flow.reads_view ? Vec<Capture>{} : captures_of(flow))
        sources.push(capture.source);
    return sources;
}

// A function such as _as_of counts as the table whose rows it returns.
Vec<Oid> relations_in_query(Oid view)
{
    Vec<Oid> inputs;
    pg::as_owner(GetUserId(), nullptr, [&] {
        pg::with_latest_snapshot([&](Snapshot) {
            pg::query(pg::Sql() << "SELECT coalesce(t.typrelid, d.refobjid) FROM pg_rewrite r "
                                   "JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass "
                                   "LEFT JOIN pg_proc p ON p.oid = d.refobjid AND d.refclassid = 'pg_proc'::regclass "
                                   "LEFT JOIN pg_type t ON t.oid = p.prorettype AND p.proretset "
                                   "WHERE r.ev_class = $1 AND (d.refclassid = 'pg_class'::regclass OR t.typrelid <> 0)",
                      {{OIDOID, ObjectIdGetDatum(view)}}, [&](TupleTableSlot *row) {
                          inputs.push(DatumGetObjectId(row->tts_values[0]));
                          return true;
                      });
        });
    });
    return inputs;
}

// With the tables that copy rows without being a flow's target. They make no cycle, and need no order in a run.
Vec<Oid> origins_of(Oid relation)
{
    Vec<Oid> origins = inputs_of(relation);
    if (get_rel_relkind(relation) == RELKIND_MATVIEW)
        origins.append(relations_in_query(relation));
    if (const std::optional<Capture> capture = catalog::find<Capture>("by_change_table", relation))
        origins.push(capture->source);
    if (const std::optional<FlowOptions> flow = catalog::flow_with_helper(relation))
        origins.push(flow->target);
    return origins;
}

// Visits each relation once, after all that feed it.
void walk_upstream(Oid relation, Vec<Oid> &visited, Callback<void(Oid)> visit, Vec<Oid> (*step)(Oid) = inputs_of)
{
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    if (!pg::exists(relation) || visited.contains(relation))
        return;
    visited.push(relation);
    for (const Oid input : step(relation))
        walk_upstream(input, visited, visit, step);
    visit(relation);
}

} // namespace

Vec<Oid> inputs_of(Oid relation)
{
    Vec<Oid> inputs = oids_of(find_inheritance_children(relation, NoLock));
    for (const Oid holder : pg::self_and_ancestors(relation)) {
        const std::optional<FlowOptions> flow = find_flow(holder);
        if (flow && holder != relation)
            inputs.push(holder);
        else if (flow)
            inputs.append(sources_of(*flow));
    }
    if (get_rel_relkind(relation) == RELKIND_VIEW)
        inputs.append(relations_in_query(relation));
    return inputs;
}

Vec<FlowOptions> own_flows_upstream_first()
{
    Vec<FlowOptions> ordered;
    Vec<Oid> visited;
    for (const FlowOptions &start : catalog::select_all<FlowOptions>()) {
        walk_upstream(start.target, visited, [&](Oid relation) {
            const std::optional<FlowOptions> flow = find_flow(relation);
            if (flow && pg::is_own(relation))
                ordered.push(*flow);
        });
    }
    return ordered;
}

bool share_rows(Oid a, Oid b)
{
    return pg::self_and_ancestors(a).contains(b) || pg::self_and_ancestors(b).contains(a);
}

Vec<FlowOptions> flows_downstream_of(Oid relation)
{
    Vec<FlowOptions> reached;
    for (const FlowOptions &flow : catalog::select_all<FlowOptions>()) {
        Vec<Oid> visited;
        bool is_reached = false;
        const auto visit = [&](Oid upstream) { is_reached = is_reached || share_rows(upstream, relation); };
        walk_upstream(flow.target, visited, visit, origins_of);
        // Its view may be gone for the moment.
        for (const Capture &capture : captures_of(flow))
            walk_upstream(capture.source, visited, visit, origins_of);
        if (is_reached)
            reached.push(flow);
    }
    return reached;
}

LOCKTAG erasure_tag(Oid relation)
{
    return catalog::lock_tag(catalog::Lock::Erasure, pg::self_and_ancestors(relation).back());
}

void wait_for_erasures(Oid source)
{
    Vec<Oid> visited;
    walk_upstream(source, visited, [](Oid relation) {
        const LOCKTAG tag = erasure_tag(relation);
        LockAcquire(&tag, ShareLock, false, false);
    });
}

void refuse_cycle(Oid target, Oid source)
{
    Vec<Oid> visited;
    walk_upstream(source, visited, [&](Oid relation) {
        if (pg::self_and_ancestors(relation).contains(target))
            fail(ERRCODE_INVALID_RECURSION,
                 psprintf("a flow from %s into %s would make a cycle", pg::qualified_name(source),
                          pg::qualified_name(target)),
                 "Choose a target that does not feed the source.");
    });
}

} // namespace cdc::flow
