// reset_flow.
#pragma once

#include "pg/server.h"

namespace cdc::flow {

// A null point forgets everything. Returns how many rows of the target were removed.
int64 reset_flow(Oid target, const char *from_point);

} // namespace cdc::flow
