// retry_rejects: a flow's rejects as events again.
#pragma once

#include "source/reading.h"

namespace cdc::source {

// For a reject that a view could not compute: visits the rows that the view makes today of what it read then. They
// have the shape of projected_input. Returns false if the reject does not tell enough.
using Recompute =
    Callback<bool(const JsonbValue &row_data, const char *reason, Callback<void(TupleTableSlot *)> visit)>;

// Folds those that pass and removes them, and gives the others today's reason. Returns how many stay.
int64 retry_rejects(Reading &reading, Recompute recompute);

} // namespace cdc::source
