#include "operate/run.h"

#include "capture/purge.h"
#include "catalog/store.h"
#include "flow/batch.h"
#include "flow/expire.h"
#include "flow/graph.h"
#include "flow/isolation.h"
#include "flow/locks.h"
#include "operate/audit.h"
#include "pg/error.h"
#include "pg/give_way.h"
#include "pg/session.h"
#include "pg/spi.h"
#include "source/kinds.h"

namespace cdc::operate {
namespace {

constexpr int64 rows_per_purge = 100000;

// Runs the body in a transaction of its own at READ COMMITTED. Returns its error, if any, in the caller's memory.
ErrorData *in_transaction(Action body)
{
    MemoryContext lasting = CurrentMemoryContext;
    set_config_option("transaction_isolation", "read committed", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0,
                      false);
    PushActiveSnapshot(GetTransactionSnapshot());
    ErrorData *error = pg::attempt([&] { in_context(CurTransactionContext, [&] { pg::giving_way(body); }); });
    PopActiveSnapshot();
    pg::commit_and_begin();
    MemoryContextSwitchTo(lasting);
    return error;
}

// An error at the commit could not be recorded.
void check_constraints()
{
    pg::execute(pg::Sql() << "SET CONSTRAINTS ALL IMMEDIATE");
}

int64 count_pending(const Flow &flow)
{
    int64 events = 0;
    as_flow(flow, [&] {
        flow::with_flow_snapshot(flow, [&](Snapshot snapshot) {
            source::Source &source = source::open_source(flow);
            flow::look_through_pipeline(flow, source.offer(), snapshot,
                                        [&](source::Reading &reading) { events = source.count_pending(reading); });
        });
    });
    return events;
}

void report_progress(const Flow &flow, const flow::BatchResult &batch, TimestampTz started_at, int64 left)
{
    const double seconds = static_cast<double>(std::max<int64>(1, GetCurrentTimestamp() - started_at)) / USECS_PER_SEC;
    ereport(NOTICE, errmsg("%s: batch " INT64_FORMAT ", " INT64_FORMAT " %s at %.0f per second, " INT64_FORMAT " left",
                           flow.name(), batch.batch_id.value_or(0), batch.counts.events,
                           batch.counts.events == 1 ? "event" : "events",
                           static_cast<double>(batch.counts.events) / seconds, left));
}

bool skips_paused(Oid target)
{
    if (!catalog::get<Progress>(require_flow(target, "run its flow").id).paused)
        return false;
    ereport(NOTICE, errmsg("skipping flow %s, which is paused", pg::qualified_name(target)));
    return true;
}

// Repeats a step, each time in a transaction of its own under the flow's lock, until it returns false or the flow is
// paused. A failure is recorded, and returned unless the flow was dropped.
ErrorData *repeat_on_flow(Oid target, bool &is_paused, Callback<bool(Flow &, TimestampTz started_at)> step)
{
    for (bool more = !is_paused; more;) {
        const TimestampTz started_at = GetCurrentTimestamp();
        ErrorData *error = in_transaction([&] {
            // Its tables may be locked for the very work that it was paused for. And a pause may commit while we wait.
            std::optional<Flow> locked;
            if (!skips_paused(target))
                locked = flow::lock_flow(target, "run its flow");
            is_paused = !locked || skips_paused(target);
            more = !is_paused && step(*locked, started_at);
        });
        if (error == nullptr)
            continue;

        bool dropped = false;
        in_transaction([&] {
            dropped = !pg::exists(target) || !find_flow(target);
            if (!dropped)
                record_failure(target, started_at, *error);
        });
        return dropped ? nullptr : error;
    }
    return nullptr;
}

// Applies what was pending at the first batch and no more, so that it ends however fast the writers are. Old versions
// go only after that, or pending events would become too late.
ErrorData *run_flow(Oid target, std::optional<int64> batch_size)
{
    std::optional<int64> left;
    bool is_paused = false;
    bool expires = false;
    ErrorData *error = repeat_on_flow(target, is_paused, [&](Flow &flow, TimestampTz started_at) {
        const bool was_loaded = flow.progress.loaded;
        const flow::BatchResult batch = flow::apply_batch(flow, {{batch_size, std::nullopt, false, true}});
        check_constraints();
        if (!batch.more && (was_loaded || flow.captures.empty()))
            left = 0;
        else
            left = left ? std::max<int64>(0, *left - batch.consumed) : count_pending(flow);
        if (batch.batch_id)
            report_progress(flow, batch, started_at, *left);
        expires = flow.options.keep_history != nullptr;
        return left != 0;
    });
    if (error != nullptr || !expires)
        return error;

    const TimestampTz now = GetCurrentTimestamp();
    return repeat_on_flow(target, is_paused, [&](Flow &flow, TimestampTz) {
        const bool more = flow::expire_versions(flow, now, batch_size.value_or(rows_per_purge));
        check_constraints();
        return more;
    });
}

ErrorData *purge_capture(int32 id)
{
    for (bool more = true; more;) {
        ErrorData *error = in_transaction([&] {
            const std::optional<Capture> capture = catalog::find<Capture>("pkey", id);
            more = capture && pg::is_own(capture->change_table) && capture::purge(*capture, rows_per_purge).more;
            check_constraints();
        });
        if (error != nullptr)
            return error;
    }
    return nullptr;
}

struct Failure {
    const char *what;
    const ErrorData *error;
};

[[noreturn]] void raise(const Vec<Failure> &failures)
{
    const Failure &first = failures[0];
    pg::Sql detail;
    pg::Separator line("\n");
    if (first.error->detail != nullptr)
        detail << line() << first.error->detail;
    for (int i = 1; i < failures.size(); i++)
        detail << line() << "Also, " << failures[i].what << " failed: " << failures[i].error->message;
    ErrorData error = *first.error;
    error.detail = *detail.text() != '\0' ? pstrdup(detail.text()) : nullptr;
    fail_again(error, psprintf("%s failed: %s", first.what, error.message),
               "Its changes wait. cdc_scd.batches keeps the error.");
}

} // namespace

void run(std::optional<Oid> target, std::optional<int64> batch_size)
{
    const Vec<FlowOptions> flows =
        target ? Vec<FlowOptions>{require_flow(*target, "run its flow")} : flow::own_flows_upstream_first();
    Vec<const char *> names;
    Vec<int32> captures;
    for (const FlowOptions &flow : flows) {
        names.push(psprintf("flow %s", pg::qualified_name(flow.target)));
        if (target)
            captures.append(capture_ids(flow));
    }
    for (const Capture &capture : target ? Vec<Capture>{} : catalog::select_all<Capture>()) {
        if (pg::is_own(capture.change_table))
            captures.push(capture.id);
    }

    // The caller's transaction has its isolation level already.
    MemoryContext lasting = CurrentMemoryContext;
    pg::commit_and_begin();
    MemoryContextSwitchTo(lasting);

    Vec<Failure> failures;
    for (int i = 0; i < flows.size(); i++) {
        if (const ErrorData *error = run_flow(flows[i].target, batch_size))
            failures.push({names[i], error});
    }
    for (const int32 capture : captures) {
        if (const ErrorData *error = purge_capture(capture))
            failures.push({"purging", error});
    }
    if (!failures.empty())
        raise(failures);
}

} // namespace cdc::operate
