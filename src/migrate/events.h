// The event triggers, through which captures and flows follow DDL. They never fail a statement on a table that the
// extension neither reads nor writes.
#pragma once

#include "pg/server.h"

namespace cdc::migrate {

void handle_event(const EventTriggerData &event);

} // namespace cdc::migrate
