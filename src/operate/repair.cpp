#include "operate/repair.h"

#include "capture/track.h"
#include "catalog/store.h"
#include "flow/isolation.h"
#include "flow/locks.h"
#include "flow/trouble.h"
#include "source/kinds.h"
#include "target/unknown_member.h"

namespace cdc::operate {
namespace {

using flow::BatchResult;

constexpr const char *action = "repair its flow";

void restore_captures(Oid target)
{
    for (const Capture &found : captures_of(require_flow(target, action))) {
        flow::require_read_committed(psprintf("repair flow %s", pg::qualified_name(target)));
        if (OidIsValid(found.source))
            LockRelationOid(found.source, AccessShareLock);
        // The flow, and its capture with it, may have gone during that wait.
        require_flow(target, action);
        Capture capture = catalog::get<Capture>(found.id);
        capture::restore(capture, target);
    }
}

// One batch: first the rows that are damaged in themselves, and then what the source says.
BatchResult mend(Flow &flow)
{
    flow::Batch batch(flow);
    as_flow(flow, [&] {
        source::Source &source = source::open_source(flow);
        const Offer offer = source.offer();
        const std::optional<Pass> pass = source.begin_repair();
        batch.make_pass(offer, {}, [&](flow::Pipeline &pipeline) {
            pipeline.reading.events = pipeline.sink.mend_damage();
            return flow.checkpoint();
        });
        if (pass)
            batch.make_pass(offer, *pass, [&](flow::Pipeline &pipeline) { return source.repair(pipeline.reading); });
        if (flow.progress.loaded)
            batch.conform_rows(offer);
        batch.finish();
    });
    return batch.result();
}

BatchResult sum(BatchResult first, const BatchResult &second)
{
    if (second.batch_id)
        first.batch_id = second.batch_id;
    for (int64 Counts::*count :
         {&Counts::events, &Counts::inserted, &Counts::updated, &Counts::deleted, &Counts::rejected})
        first.counts.*count += second.counts.*count;
    return first;
}

} // namespace

flow::BatchResult repair(Oid target)
{
    require_writable();
    restore_captures(target);
    Flow flow = flow::lock_flow(target, action);
    const bool had_gap = flow::accept_gaps(flow);
    const bool had_miss = flow::accept_misses(flow);
    if (flow.is_stream()) {
        if (had_gap || had_miss)
            warn(psprintf("stream %s goes on without the changes that went unseen", flow.name()),
                 "To have it add up to the table again, drop it and create it anew.");
        return {};
    }

    // First, as a pending change may send facts to it.
    if (flow.options.has_unknown_member)
        as_flow(flow, [&] { target::provide_unknown_member(flow, flow::catch_up(flow)); });

    if (!source::kind_of(flow.options).is(SourceKind::Whole)) {
        const BatchResult pending = flow::apply_batch(flow, {});
        return sum(pending, mend(flow));
    }

    // Here an apply is the comparison, which needs rows that are not damaged.
    as_flow(flow, [&] { flow::catch_up(flow); });
    const BatchResult mended = mend(flow);
    flow::BatchRequest request;
    request.limit.only_if_different = true;
    return sum(mended, flow::apply_batch(flow, request));
}

} // namespace cdc::operate
