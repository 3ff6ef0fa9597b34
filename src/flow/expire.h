// One step of keep_history.
#pragma once

#include "model/flow.h"

namespace cdc::flow {

// Removes up to so many versions, and as many rows of the ledger. All steps of a run have the same `now`, so that they
// come to an end. Returns whether more may be due. The caller holds the flow's lock.
bool expire_versions(Flow &flow, TimestampTz now, int64 limit);

} // namespace cdc::flow
