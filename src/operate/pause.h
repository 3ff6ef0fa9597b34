// pause and resume.
#pragma once

#include "pg/server.h"

namespace cdc::operate {

// Waits for a running batch, but for no lock on the flow's tables.
void set_paused(Oid target, bool paused);

} // namespace cdc::operate
