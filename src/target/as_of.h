// A type 2 target's <target>_as_of(point) function: plain SQL, which the planner inlines and which outlives us.
#pragma once

#include "model/flow.h"

namespace cdc::target {

// As the flow's owner. Replaces one whose argument has another type, and takes over one that an earlier flow left.
void create_as_of(FlowOptions &flow);
void drop_as_of(const FlowOptions &flow);

// Follows a rename, a move or a new owner of the target.
void refresh_as_of(FlowOptions &flow);

} // namespace cdc::target
