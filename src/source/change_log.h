// The source of a stream: a table's rows at first, and then each of its changes as it was made.
#pragma once

#include "source/source.h"

namespace cdc::source {

extern const Kind change_log_kind;

} // namespace cdc::source
