// The options that shape the columns which a flow adds to its target.
#pragma once

#include "flow/draft.h"

namespace cdc::flow {

Setter set_surrogate_key;
// It also gives the other added columns their default names.
Setter set_meta_columns;
Setter set_flag_values;
Setter set_open_end;
Setter set_initial_valid_from;

} // namespace cdc::flow
