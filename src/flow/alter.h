// alter_flow.
#pragma once

#include "pg/arguments.h"

namespace cdc::flow {

// NULL keeps an option, and an empty text resets it.
void alter_flow(Oid target, const pg::Arguments &given);

} // namespace cdc::flow
