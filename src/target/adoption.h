// Makes a table that another tool has kept fit to be a flow's target. All but the first run as the flow's owner.
#pragma once

#include "model/shape.h"

namespace cdc::target {

// Has the flow use the table's names where they differ from its own only in letter case.
void take_spellings(Flow &flow);

// Adds the columns that are missing. Writes open ends and current flags as the flow does, where they mean the same.
void complete_shape(Flow &flow, Span<TargetColumn> wanted);

} // namespace cdc::target
