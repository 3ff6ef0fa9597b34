// What a flow may see: the snapshot that it reads by.
#pragma once

#include "model/flow.h"

namespace cdc::flow {

// Fails unless the transaction can see changes that commit after it began.
void require_read_committed(const char *action);
// Runs the body under the snapshot that the flow must read by. Fails if a batch of the flow has called us.
void with_flow_snapshot(const Flow &flow, Callback<void(Snapshot)> body);

} // namespace cdc::flow
