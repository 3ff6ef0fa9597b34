// alter_flow, and create_flow with or_alter.
#pragma once

#include "pg/arguments.h"

namespace cdc::flow {

// NULL keeps an option, and an empty text resets it.
void alter_flow(Oid target, const pg::Arguments &given);

// For the arguments of create_flow.
void alter_to_match(Oid target, const pg::Arguments &given);

} // namespace cdc::flow
