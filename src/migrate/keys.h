// A table flow needs its source to be unique on its keys. Loads often drop the key for a while.
#pragma once

#include "pg/server.h"

namespace cdc::migrate {

// After a statement has dropped an index: marks the captures whose sources may now repeat a flow's keys.
void note_dropped_keys();
// After a table got a unique index. A DROP INDEX CONCURRENTLY that was cancelled fires no event, but leaves its index
// behind, no longer enforced.
void note_added_key(Oid table);

} // namespace cdc::migrate
