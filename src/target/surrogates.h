// The surrogate keys of rows that are in a target already. These run as the flow's owner, under its lock.
#pragma once

#include "model/flow.h"

namespace cdc::target {

// Adds the column if it is missing, keeps the numbers that it has, and gives the other rows theirs after the greatest.
// The flow's progress changes in memory only.
void number_rows(Flow &flow);

// For a target whose owner has given the column no unique index.
void require_distinct_numbers(const Flow &flow);

} // namespace cdc::target
