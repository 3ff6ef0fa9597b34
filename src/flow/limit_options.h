// The options that limit what a flow reads, accepts or keeps.
#pragma once

#include "flow/draft.h"

namespace cdc::flow {

Setter set_max_lateness;
Setter set_keep_history;
Setter set_lookback;
Setter set_max_delete_fraction;
Setter set_on_bad_row;

} // namespace cdc::flow
