#include "flow/retry.h"

#include "flow/isolation.h"
#include "flow/locks.h"
#include "source/kinds.h"

namespace cdc::flow {

BatchResult retry_rejects(Oid target)
{
    require_writable();
    Flow flow = lock_flow(target, "retry its rejects");
    if (source::kind_of(flow.options).is(SourceKind::InOrder))
        fail(ERRCODE_WRONG_OBJECT_TYPE,
             psprintf("cannot retry the rejects of %s, whose source_kind is not 'feed' or 'watermark'", flow.name()),
             flow.is_stream() ? "Its events must stay in order. Take the rows from cdc_scd.rejects."
                              : "Their keys may have changed since. cdc_scd.repair() takes the source's present rows.");
    require_read_committed(psprintf("retry the rejects of %s", flow.name()));
    // A pending event may be a reject's correction. And the flow must have followed all migrations.
    apply_batch(flow, {});

    Batch batch(flow);
    as_flow(flow, [&] {
        const Offer offer = catch_up(flow);
        source::Source &source = source::open_source(flow);
        source.begin_repair();
        int64 staying = 0;
        batch.make_pass(offer, {}, [&](Pipeline &pipeline) {
            staying = source.retry(pipeline.reading);
            return flow.checkpoint();
        });
        batch.count_rejected(staying);
    });
    batch.record();
    return batch.result();
}

} // namespace cdc::flow
