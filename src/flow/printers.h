// The options as arguments of create_flow, with the names that the flow's columns have now.
#pragma once

#include "flow/draft.h"

namespace cdc::flow {

// Null for null.
const char *as_literal(const char *text);

template <const char *FlowOptions::*option>
const char *print_text(const Flow &flow)
{
    return as_literal(flow.options.*option);
}

Printer print_type;
Printer print_kind;
Printer print_deletes;
Printer print_ignore_nulls;
Printer print_surrogate_key;
Printer print_meta_columns;
Printer print_flag_values;
Printer print_keys;
Printer print_order;
Printer print_sequence;
Printer print_columns;
Printer print_except_columns;
Printer print_delete_condition;
Printer print_truncate_condition;
Printer print_max_delete_fraction;
Printer print_on_bad_row;
Printer print_tracked;
Printer print_untracked;
Printer print_staging;

} // namespace cdc::flow
