// A flow's target table. These run as the flow's owner.
#pragma once

#include "model/layout.h"
#include "pg/names.h"

namespace cdc::target {

// Creates the target with no index, or checks that an existing table can serve. Returns whether it created it. A
// dimension also gets its ledger and its _as_of function. Only one that the flow `adopts` may have rows or lack
// columns.
bool provide_target(Flow &flow, const Offer &offer, pg::TableName name, bool adopts);
// For a target that provide_target created.
void add_keys(const Flow &flow);
// Creates the index that a batch needs, if the target's owner has not provided it or has dropped it.
void ensure_index(const Layout &layout);
// A flow that runs for a caller with more rights than its owner may leave no trigger for the commit to fire.
void check_constraints_at_once(Oid target);

} // namespace cdc::target
