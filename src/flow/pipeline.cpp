#include "flow/pipeline.h"

#include "target/dimension.h"
#include "target/stream.h"

namespace cdc::flow {
namespace {

target::Writing &open_sink(const target::Opening &opening)
{
    return opening.layout.flow.is_stream() ? target::open_stream(opening) : target::open_dimension(opening);
}

} // namespace

Pipeline::Pipeline(const Flow &flow, const Offer &offer, Pass pass, Snapshot snapshot, catalog::BatchId &batch_id,
                   bool target_is_new)
    : layout(flow, offer, pass), rejects(flow),
      sink(open_sink({layout, snapshot, rejects, batch_id, target_is_new})), reading{layout, snapshot, sink, rejects,
                                                                                     batch_id}
{
}

void look_through_pipeline(const Flow &flow, const Offer &offer, Snapshot snapshot,
                           Callback<void(source::Reading &)> body)
{
    catalog::BatchId unused;
    Pipeline pipeline(flow, offer, {}, snapshot, unused, false);
    body(pipeline.reading);
    Assert(pipeline.reading.events == 0);
    pipeline.sink.close();
}

} // namespace cdc::flow
