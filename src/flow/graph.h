// How flows feed one another.
#pragma once

#include "catalog/records.h"

namespace cdc::flow {

// The flows whose targets the caller owns, each after those that feed it.
Vec<FlowOptions> own_flows_upstream_first();
// Fails if a flow from `source` into the existing table `target` would feed itself.
void refuse_cycle(Oid target, Oid source);

} // namespace cdc::flow
