// flow_definition.
#pragma once

#include "flow/options.h"

namespace cdc::flow {

// All that the call which creates this flow could be given, but for its target. The source comes first.
Vec<Argument> arguments_of(const Flow &flow);

// It takes no lock, and writes nothing.
const char *flow_definition(Oid target);

} // namespace cdc::flow
