// unknown_member as an argument: a JSON object with a value for some of the target's columns.
#pragma once

#include "flow/draft.h"

namespace cdc::flow {

Setter set_unknown_member;
Printer print_unknown_member;

} // namespace cdc::flow
