// retry_rejects: a flow's rejects as events again.
#pragma once

#include "source/reading.h"

namespace cdc::source {

// A reject that a view could not compute.
struct Uncomputed {
    const JsonbValue &row_data;
    const char *reason;
    Version read_at;
};

// Visits the rows that the view makes today of what it read then. They have the shape of projected_input.
// Returns false if the reject does not tell enough.
using Recompute = Callback<bool(const Uncomputed &, Callback<void(TupleTableSlot *)> visit)>;

// Folds those that pass and removes them, and gives the others today's reason. Returns how many stay.
int64 retry_rejects(Reading &reading, Recompute recompute);

} // namespace cdc::source
