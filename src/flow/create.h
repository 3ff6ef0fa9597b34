// create_flow.
#pragma once

#include "pg/arguments.h"

namespace cdc::flow {

// Returns the target.
Oid create_flow(const pg::Arguments &given);

} // namespace cdc::flow
