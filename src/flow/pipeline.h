// A source's events joined to a target, for one pass under one snapshot.
#pragma once

#include "source/reading.h"
#include "target/writing.h"

namespace cdc::flow {

struct Pipeline {
    // As the flow's owner. Nothing is written, and no id drawn, until the sink takes an event.
    Pipeline(const Flow &flow, const Offer &offer, Pass pass, Snapshot snapshot, catalog::BatchId &batch_id,
             bool target_is_new);

    const Layout layout;
    Rejects rejects;
    target::Writing &sink;
    source::Reading reading;
};

// For a source that only looks: the body must give the sink no events.
void look_through_pipeline(const Flow &flow, const Offer &offer, Snapshot snapshot,
                           Callback<void(source::Reading &)> body);

} // namespace cdc::flow
