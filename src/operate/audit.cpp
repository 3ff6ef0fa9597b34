#include "operate/audit.h"

#include "catalog/counter.h"
#include "catalog/locks.h"
#include "catalog/store.h"
#include "flow/locks.h"
#include "model/flow.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::operate {
namespace {

constexpr int64 failures_kept_for = 30 * USECS_PER_DAY;

} // namespace

void record_failure(Oid target, TimestampTz started_at, const ErrorData &error)
{
    // Not lock_flow: a lock on the target may be the very reason for the failure.
    Flow flow = load_flow(flow::lock_progress(target, "run its flow"));
    flow.progress.last_error = error.message;
    flow.progress.last_hint = error.hint;
    catalog::save(flow.progress);

    BatchAudit audit;
    audit.batch_id = catalog::new_batch_id();
    audit.flow_id = flow.options.id;
    audit.status = BatchStatus::Failed;
    audit.started_at = started_at;
    audit.finished_at = GetCurrentTimestamp();
    audit.checkpoint_from = audit.checkpoint_to = flow.progress.checkpoint.text;
    audit.error = error.message;
    catalog::save(audit);
    purge_audit(flow.options, audit.finished_at - failures_kept_for, true);
}

int64 purge_audit(const FlowOptions &flow, TimestampTz before, bool failures_only)
{
    pg::Sql old;
    old << "cdc_scd.batch WHERE flow_id = $1 AND status IN ('failed'" << (failures_only ? "" : ", 'succeeded'")
        << ") AND finished_at < $2";
    const pg::Parameters parameters{{INT4OID, Int32GetDatum(flow.id)}, {TIMESTAMPTZOID, TimestampTzGetDatum(before)}};

    catalog::take_lock(catalog::Lock::Audit, flow.id, ExclusiveLock);
    int64 removed = 0;
    pg::privileged([&] {
        pg::execute(pg::Sql() << "DELETE FROM cdc_scd.reject WHERE flow_id = $1 AND batch_id IN (SELECT batch_id FROM "
                              << old.text() << ")",
                    parameters);
        removed = pg::execute(pg::Sql() << "DELETE FROM " << old.text(), parameters);
    });
    return removed;
}

std::optional<capture::Pending> oldest_pending(const FlowOptions &flow, const Capture &capture)
{
    const std::optional<Progress> progress = catalog::find<Progress>("pkey", flow.id, GetActiveSnapshot());
    return progress ? capture::peek_change_after(capture.change_table, progress->checkpoint.applied()) : std::nullopt;
}

std::optional<TimestampTz> oldest_pending_time(const FlowOptions &flow)
{
    std::optional<TimestampTz> oldest;
    for (const Capture &capture : captures_of(flow)) {
        if (const std::optional<capture::Pending> pending = oldest_pending(flow, capture))
            oldest = std::min(pending->time, oldest.value_or(DT_NOEND));
    }
    return oldest;
}

} // namespace cdc::operate
