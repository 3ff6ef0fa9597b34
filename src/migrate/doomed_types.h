// The extension's tables keep no type from being dropped, and lose no value when one is.
#pragma once

#include "pg/server.h"

namespace cdc::migrate {

// Before a statement that drops types or collations, converts their columns in those tables to text.
void release_doomed_types(Node *statement);
// Before a label is renamed: a target that has yet to convert the enum to text must get the label that its source got.
void before_relabelling(const AlterEnumStmt &statement);

} // namespace cdc::migrate
