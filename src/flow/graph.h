// How flows feed one another.
#pragma once

#include "catalog/records.h"

namespace cdc::flow {

// The flows whose targets the caller owns, each after those that feed it.
Vec<FlowOptions> own_flows_upstream_first();
// The relations whose rows show in this one, one step away: through a flow, a view or partitioning.
Vec<Oid> inputs_of(Oid relation);
// Whether one is the other, or a partition of it.
bool share_rows(Oid a, Oid b);
// Whatever their owners, the flow of this relation and those that are filled from it, directly or through others.
Vec<FlowOptions> flows_downstream_of(Oid relation);
// What an erasure holds exclusively, so that no new flow copies the rows that it is about to erase.
LOCKTAG erasure_tag(Oid relation);
// For a flow that is about to read this source: waits for the erasures that would reach it, and keeps others away.
void wait_for_erasures(Oid source);
// Fails if a flow from `source` into the existing table `target` would feed itself.
void refuse_cycle(Oid target, Oid source);

} // namespace cdc::flow
