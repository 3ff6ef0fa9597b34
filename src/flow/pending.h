// Applying what is pending, for a call that is about to change a flow. The caller holds the flow's lock.
#pragma once

#include "model/flow.h"

namespace cdc::flow {

// A flow that has not loaded stays so. `is_last` is as in BatchRequest.
void apply_pending(Flow &flow, bool is_last = false);

// For a call that must work even if the body cannot. Returns its error, with the flow as it was, or null. One that
// another try may not meet, such as a deadlock, is raised.
const ErrorData *attempt_on(Flow &flow, Action body);

// Whether the flow takes extracts from a relation that is empty, as a staging table is between two loads.
bool awaits_extract(const Flow &flow);

} // namespace cdc::flow
