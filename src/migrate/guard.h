// Change tables and the catalog are written with no SQL. DDL that gives them something such a write would skip is
// refused.
#pragma once

#include "pg/server.h"

namespace cdc::migrate {

// Before the statement runs, because CREATE INDEX CONCURRENTLY cannot be undone afterwards.
void guard_statement(Node *statement);
// For a table that has got an inheritance child.
void guard_parent(Oid parent);
// After a column was dropped or renamed: a change table must keep those that its capture writes.
void guard_columns(Oid table);

} // namespace cdc::migrate
