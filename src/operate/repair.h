// Restores a flow's triggers, and makes its target right again.
#pragma once

#include "flow/batch.h"

namespace cdc::operate {

// Returns the counts of all that it did, pending changes included, and the id of its last batch.
flow::BatchResult repair(Oid target);

} // namespace cdc::operate
