// What ALTER TABLE does to the values of the columns that it retypes.
#pragma once

#include "capture/mirror.h"

namespace cdc::migrate {

// Before the statement, while the old values are there: finds the columns in which it will change none.
void before_retyping(const AlterTableStmt &statement);
// After it, once.
Vec<capture::TypeChange> type_changes(const AlterTableStmt &statement);
// For the flows that poll the table.
void note_type_changes(Oid table, Span<capture::TypeChange> changes);

} // namespace cdc::migrate
