// A condition is stored as text, which must follow when something that it names is renamed or moved.
#pragma once

#include "pg/server.h"

namespace cdc::migrate {

// Before such a statement, resolves every condition's names.
void read_conditions(Node *statement);
// After it, stores those that read differently now.
void reprint_conditions(Node *statement);

} // namespace cdc::migrate
