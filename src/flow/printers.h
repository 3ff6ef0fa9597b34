// The options as arguments of create_flow, with the names that the flow's columns have now.
#pragma once

#include "flow/draft.h"

namespace cdc::flow {

// Null for null.
const char *as_literal(const char *text);

// The live columns in the source's order, which a flow's own list leaves when a column is replaced.
Vec<const FlowColumn *> in_source_order(const Flow &flow);

class JsonObject {
public:
    void add(const char *key, const char *json);
    void add_string(const char *key, const char *text);
    // Null if it is empty.
    const char *as_literal() const;

private:
    StringInfo members_ = makeStringInfo();
};

template <const char *FlowOptions::*option>
const char *print_text(const Flow &flow)
{
    return as_literal(flow.options.*option);
}

Printer print_type;
Printer print_kind;
Printer print_deletes;
Printer print_ignore_nulls;
Printer print_context;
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
Printer print_expectations;
Printer print_update_list;
Printer print_ignored_nulls;
Printer print_overwritten;
Printer print_max_delete_fraction;
Printer print_on_bad_row;
Printer print_tracked;
Printer print_untracked;
Printer print_staging;

} // namespace cdc::flow
