// Stored conditions name a flow's columns as $n.
#pragma once

#include "catalog/records.h"

namespace cdc::catalog {

// The columns that the flow's conditions read.
Vec<ColumnId> condition_columns(const FlowOptions &flow);

} // namespace cdc::catalog
