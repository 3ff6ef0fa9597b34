// A name carries a role. When a column is gone and another has a name that it had, that one is its successor.
#pragma once

#include "catalog/records.h"

namespace cdc::catalog {

// A column's former names, once it has been renamed again.
Span<const char *> with_former_name(Span<const char *> names, const char *name);

// Null if it has none.
const CaptureColumn *successor_of(Span<CaptureColumn> columns, const CaptureColumn &column);
// The last in the column's line of successors, which may be itself. Null if the capture has no such column.
const CaptureColumn *heir_of(Span<CaptureColumn> columns, ColumnId id);

// The id under which the flow has the captured column as a key, sequence or order column, if it does.
std::optional<ColumnId> essential_id_of(const FlowOptions &flow, const CaptureColumn &column);
bool is_essential_to_a_flow(const CaptureColumn &column);

// Tells a flow how a column was converted, until its tables have followed.
void note_retyping(int32 flow_id, Retyping retyping);

} // namespace cdc::catalog
