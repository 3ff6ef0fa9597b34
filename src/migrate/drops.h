// What follows when objects are dropped, by whatever statement.
#pragma once

namespace cdc::migrate {

// In an sql_drop trigger.
void after_drops();

} // namespace cdc::migrate
