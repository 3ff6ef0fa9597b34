#include "flow/graph.h"

#include "catalog/source_names.h"
#include "catalog/store.h"
#include "model/flow.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::flow {
namespace {

// InvalidOid for one that was dropped.
Vec<Oid> sources_of(const FlowOptions &flow)
{
    Vec<Oid> sources{flow.source, catalog::find_successor(flow)};
    // A view tells its tables of today by itself.
    for (const Capture &capture : flow.reads_view ? Vec<Capture>{} : captures_of(flow))
        sources.push(capture.source);
    return sources;
}

// The relations whose rows show in this one, one step away: through a flow, a view or partitioning.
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
    if (get_rel_relkind(relation) != RELKIND_VIEW)
        return inputs;

    pg::as_owner(GetUserId(), nullptr, [&] {
        pg::with_latest_snapshot([&](Snapshot) {
            pg::query(
                // A function such as _as_of counts as the table whose rows it returns.
                pg::Sql() << "SELECT coalesce(t.typrelid, d.refobjid) FROM pg_rewrite r "
                             "JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass "
                             "LEFT JOIN pg_proc p ON p.oid = d.refobjid AND d.refclassid = 'pg_proc'::regclass "
                             "LEFT JOIN pg_type t ON t.oid = p.prorettype AND p.proretset "
                             "WHERE r.ev_class = $1 AND (d.refclassid = 'pg_class'::regclass OR t.typrelid <> 0)",
                {{OIDOID, ObjectIdGetDatum(relation)}}, [&](TupleTableSlot *row) {
                    inputs.push(DatumGetObjectId(row->tts_values[0]));
                    return true;
                });
        });
    });
    return inputs;
}

// Visits each relation once, after all that feed it.
void walk_upstream(Oid relation, Vec<Oid> &visited, Callback<void(Oid)> visit)
{
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    if (!pg::exists(relation) || visited.contains(relation))
        return;
    visited.push(relation);
    for (const Oid input : inputs_of(relation))
        walk_upstream(input, visited, visit);
    visit(relation);
}

} // namespace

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
