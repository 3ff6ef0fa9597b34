// The options that create_flow sets and alter_flow can change.
#pragma once

#include "flow/arguments.h"
#include "model/offer.h"

namespace cdc::flow {

// These change the flow in memory only.
void set_conditions(Flow &flow, const Offer &offer, const Adjustments &given);
void set_limits(Flow &flow, const Adjustments &given);
// With neither list, the default.
void set_tracked_columns(Flow &flow, const Offer &offer, const char *only, const char *except);

void alter_flow(Oid target, const Adjustments &given);

} // namespace cdc::flow
