// flow_definition.
#pragma once

#include "flow/options.h"

namespace cdc::flow {

// With the columns that it will have once it has followed its source's migrations. It changes in memory only.
Flow as_of_today(Flow flow);

// All that the call which creates this flow could be given, but for its target. The source comes first.
Vec<Argument> arguments_of(const Flow &flow);

// It waits for a running batch, and writes nothing.
const char *flow_definition(Oid target);

} // namespace cdc::flow
