// The row that facts refer to when their dimension has none for them. No event reaches it. These run as the flow's
// owner, and do nothing for a flow without one.
#pragma once

#include "model/offer.h"

namespace cdc::target {

// Its valid_from, as text. Null if the type has no value before all others.
const char *unknown_member_start(const FlowOptions &options, pg::Type instant);

bool lacks_unknown_member(const Flow &flow);

// Inserts it if the target lacks it. Fails if other rows have its key or its number.
void provide_unknown_member(const Flow &flow, const Offer &offer);

// Gives it its values where it lacks them: in an adopted table, or in columns that have replaced others.
void restate_unknown_member(Flow &flow);

} // namespace cdc::target
