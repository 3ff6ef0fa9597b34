// The change table of a new capture: a new table, or one that an earlier capture left behind.
#pragma once

#include "pg/names.h"

namespace cdc::capture {

// Without a name, <source>_changes. It belongs to the source's owner, and has no grants.
Oid provide_change_table(Oid source, std::optional<pg::TableName> name, const Vec<pg::Column> &columns);

} // namespace cdc::capture
