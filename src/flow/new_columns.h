// Carries a flow's columns over to a new source. Their ids are the source's, so all of them change.
#pragma once

#include "model/flow.h"

namespace cdc::flow {

// After take_new_source: each column of that source gets the roles and stored values of the old one with its name. The
// rest stay as dropped columns do. `is_replaced` says whether the call gives a condition anew. Returns the columns
// that are new to the flow, which it does not hold yet.
Vec<ColumnId> match_new_columns(Flow &flow, Callback<bool(const char *argument)> is_replaced);

} // namespace cdc::flow
