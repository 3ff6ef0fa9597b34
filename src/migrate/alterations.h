// What follows a CREATE or ALTER statement.
#pragma once

#include "pg/server.h"

namespace cdc::migrate {

// In a table_rewrite trigger.
void note_rewrite();
// Records the name that a source is about to lose. A flow from an earlier release has not recorded it yet.
void before_move(Node *statement);
void after_statement(Node *statement);

} // namespace cdc::migrate
