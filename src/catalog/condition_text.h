// Stored conditions name a flow's columns as $n.
#pragma once

#include "catalog/records.h"

namespace cdc::catalog {

inline constexpr std::array conditions{&FlowOptions::delete_condition, &FlowOptions::truncate_condition};

// With another text in the place of each $n.
const char *rewrite_condition(const char *text, Callback<const char *(ColumnId)> column_as);
Vec<ColumnId> columns_in_condition(const char *text);
// The columns that the flow's conditions read.
Vec<ColumnId> condition_columns(const FlowOptions &flow);

} // namespace cdc::catalog
