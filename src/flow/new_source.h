// Pointing a flow at another relation. The caller holds the flow's lock.
#pragma once

#include "model/flow.h"

namespace cdc::flow {

// A capture that the flow no longer reads, and how far it had read it.
struct Leaving {
    int32 capture_id;
    Version applied;
};

// Applies what is pending, and ties the flow to the relation. Its columns are still those of the old source.
Vec<Leaving> take_new_source(Flow &flow, Oid relation);
// Last of all, as it may lock the old source against its application.
void release_old_source(Span<Leaving> captures);

// The present source is the one that is meant, whatever has its former names.
void confirm_source(const Flow &flow);

} // namespace cdc::flow
