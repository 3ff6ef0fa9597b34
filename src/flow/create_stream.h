// create_stream.
#pragma once

#include "pg/arguments.h"

namespace cdc::flow {

// Returns the target.
Oid create_stream(const pg::Arguments &given);

} // namespace cdc::flow
