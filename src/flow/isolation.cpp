#include "flow/isolation.h"

#include "catalog/store.h"
#include "flow/locks.h"
#include "flow/trouble.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::flow {
namespace {

// A trigger on the target, or a condition, could apply the flow in the middle of its own batch.
void unless_running(const Flow &flow, Action batch)
{
    struct Running {
        Oid target;
        const Running *outer;
    };
    static const Running *innermost = nullptr;

    for (const Running *running = innermost; running != nullptr; running = running->outer) {
        if (running->target == flow.target())
            fail(ERRCODE_OBJECT_IN_USE, psprintf("cannot apply flow %s from within its own batch", flow.name()),
                 "Remove the call from the trigger or function that the batch runs.");
    }
    const Running running{flow.target(), innermost};
    innermost = &running;
    PG_TRY();
    {
        batch();
    }
    PG_FINALLY();
    {
        innermost = running.outer;
    }
    PG_END_TRY();
}

// The flow's lock keeps two batches apart, but only a fresh snapshot shows the other one's work.
void require_current_snapshot(const Flow &flow, Snapshot snapshot)
{
    std::optional<Progress> seen = catalog::find<Progress>("pkey", flow.options.id, snapshot);
    ItemPointerData latest = flow.progress.place;
    if (!seen || !ItemPointerEquals(&seen->place, &latest))
        fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             psprintf("could not serialize access: flow %s has moved on since this transaction began", flow.name()),
             "Apply again in a new transaction.");
}

void require_same_file(Oid table)
{
    const std::optional<Datum> seen = pg::query_value(pg::Sql() << "SELECT relfilenode FROM pg_class WHERE oid = $1",
                                                      {{OIDOID, ObjectIdGetDatum(table)}});
    if (!seen || DatumGetObjectId(*seen) != pg::file_number_of(table))
        fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             psprintf("could not serialize access: %s was created, truncated or rewritten since this transaction began",
                      pg::qualified_name(table)),
             "Apply again in a new transaction.");
}

} // namespace

void require_read_committed(const char *action)
{
    if (IsolationUsesXactSnapshot())
        fail(ERRCODE_INVALID_TRANSACTION_STATE,
             psprintf("cannot %s at an isolation level above READ COMMITTED", action),
             "Use BEGIN ISOLATION LEVEL READ COMMITTED. Writers and CALL cdc_scd.run() work at any level.");
}

void with_flow_snapshot(const Flow &flow, Callback<void(Snapshot)> body)
{
    const Vec<Oid> tables = lock_before_snapshot(flow);
    pg::with_statement_snapshot([&](Snapshot snapshot) {
        // Again, as rows may have moved to a child during a wait.
        AcceptInvalidationMessages();
        require_no_children(flow);
        if (IsolationUsesXactSnapshot()) {
            require_current_snapshot(flow, snapshot);
            for (const Oid table : tables)
                require_same_file(table);
        }
        unless_running(flow, [&] { body(snapshot); });
    });
}

} // namespace cdc::flow
