#include "flow/drop.h"

#include "catalog/locks.h"
#include "catalog/store.h"
#include "flow/job.h"
#include "flow/locks.h"
#include "flow/release.h"
#include "model/flow.h"
#include "pg/ddl.h"
#include "pg/session.h"
#include "target/as_of.h"

namespace cdc::flow {
namespace {

// A migration of a polled source changes the flow's records.
void wait_for_migrations(const FlowOptions &flow)
{
    if (OidIsValid(flow.source))
        LockRelationOid(flow.source, AccessShareLock);
}

// Not the staging table, whose rows are the user's.
std::array<Oid, 3> disposable_tables(const FlowOptions &flow)
{
    return {flow.ledger, flow.seen, flow.erased};
}

void remove_records(const FlowOptions &flow)
{
    catalog::take_lock(catalog::Lock::Audit, flow.id, ExclusiveLock);
    remove_job(flow);
    catalog::remove_where(BatchAudit::table, "by_flow", flow.id);
    for (const char *table : {"reject", SchemaChange::table, SourceName::table, Progress::table, FlowCapture::table,
                              Retyping::table, FlowCall::table, FlowColumn::table, FlowOptions::table})
        catalog::remove_where(table, "pkey", flow.id);
}

} // namespace

void forget_flow(const FlowOptions &flow)
{
    wait_for_migrations(flow);
    const Vec<int32> captures = capture_ids(flow);
    remove_records(flow);
    // pg_restore --clean drops every index first, and expects to find the tables afterwards.
    for (const Oid helper : disposable_tables(flow)) {
        if (pg::has_any_index(helper))
            pg::drop_table(helper);
    }
    for (const int32 id : captures)
        release_capture(id, std::nullopt, true);
}

void drop_flow(Oid target, bool drop_target)
{
    // Not lock_flow: holding the change table while waiting for the source could deadlock with a migration.
    wait_for_migrations(require_flow(target, "drop its flow"));
    lock_records(target, RowExclusiveLock);
    // Not load_flow: dropping is the way out for a flow whose records are damaged.
    const FlowOptions flow = require_flow(target, "drop its flow");
    const Version checkpoint = catalog::find<Progress>("pkey", flow.id).value_or(Progress{}).checkpoint.applied();

    const Vec<int32> captures = capture_ids(flow);
    remove_records(flow);
    for (const Oid helper : disposable_tables(flow))
        pg::drop_table(helper);
    if (drop_target) {
        pg::as_owner(pg::owner_of(target), nullptr, [&] { target::drop_as_of(flow); });
        pg::drop_table(flow.staging);
        pg::drop_table(target);
    }
    for (const int32 id : captures)
        release_capture(id, drop_target ? std::nullopt : std::optional(checkpoint), false);
}

} // namespace cdc::flow
