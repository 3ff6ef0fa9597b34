// The change table of a new capture: a new table, or one that an earlier capture left behind.
#pragma once

#include "catalog/records.h"
#include "pg/names.h"

namespace cdc::capture {

// Without a name, <source>_changes. It belongs to the source's owner, and has no grants.
Oid provide_change_table(Oid source, std::optional<pg::TableName> name, const Vec<pg::Column> &columns);

// The column for the context, under a name that these leave free.
pg::Column context_column_beside(Span<pg::Column> columns);
// Adds it to a capture's change table. The caller has locked the source against writers, and saves the capture.
void add_context_column(Capture &capture);

} // namespace cdc::capture
