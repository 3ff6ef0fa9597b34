// What follows when objects are dropped, by whatever statement.
#pragma once

#include "pg/server.h"

namespace cdc::migrate {

// In an sql_drop trigger.
void after_drops(const Node *statement);

} // namespace cdc::migrate
