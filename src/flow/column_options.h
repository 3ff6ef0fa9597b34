// The options that name the source's columns, or put conditions on them.
#pragma once

#include "flow/draft.h"

namespace cdc::flow {

Setter set_keys;
Setter set_order;
// With a kind that has order_by, each of the two is the other's default.
Setter set_sequence;
// These two each read a pair of arguments, such as columns and except_columns.
Setter set_held_columns;
Setter set_tracked_columns;
Setter set_delete_condition;
Setter set_truncate_condition;
Setter set_expectations;
Setter set_update_list;
Setter set_ignored_nulls;
Setter set_overwritten_columns;

// Whether a flow that holds all columns still leaves it out.
bool is_never_held(const Flow &flow, const FlowColumn &column);

// Marks a column as held, and as tracked if new ones are.
void hold_by_choice(const Flow &flow, FlowColumn &column);

} // namespace cdc::flow
