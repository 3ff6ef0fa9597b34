// Stored conditions name a flow's columns as $n.
#pragma once

#include "catalog/records.h"

namespace cdc::catalog {

struct StoredCondition {
    // The argument that gave it.
    const char *argument;
    const char *text;
};

Vec<StoredCondition> conditions_of(const FlowOptions &flow);

// Gives each the text that `replace` returns. Null removes it.
void replace_conditions(FlowOptions &flow, Callback<const char *(StoredCondition)> replace);

// With another text in the place of each $n.
const char *rewrite_condition(const char *text, Callback<const char *(ColumnId)> column_as);
Vec<ColumnId> columns_in_condition(const char *text);
// The columns that the flow's conditions read, and its list of columns to update.
Vec<ColumnId> condition_columns(const FlowOptions &flow);

} // namespace cdc::catalog
