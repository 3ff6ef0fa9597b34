// Tables that join or leave a tracked table's tree.
#pragma once

#include "catalog/records.h"

namespace cdc::migrate {

// Records the rows of a new or attached partition as inserts.
void after_attach(Oid partition);
// Records the rows of a former partition as deletes.
void after_detach(Oid parent, Oid table);
// The same for partitions that are about to be dropped, while their rows are still there.
void before_drop_tables(const DropStmt &drop);
// SET EXPRESSION on one partition retires the column in all. Their writers must be stopped from the top down, before
// the statement takes its own lock.
void before_alter_table(const AlterTableStmt &statement);
// The table's capture, locked, for a migration of its columns. If a partition that is being detached missed the
// migration, its rows are recorded as deletes now, while they still fit the change table.
std::optional<Capture> lock_for_migration(Oid table);

// Stops the flows of any capture that the table is part of, if its rows can no longer all be seen.
void check_still_trackable(Oid table);

} // namespace cdc::migrate
