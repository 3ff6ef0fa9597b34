// Telling a restore's rows from an application's writes, where the triggers exist before the data.
//
// The session that restores the catalog takes a lock for the rest of its life. A script ends its data by setting the
// counter, so its session is restoring from then until it has done that. pg_restore may set the counter at any point,
// while other workers still copy. But they all stay connected until the end, so each looks for that lock.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

// In a session that is about to copy rows into the catalog.
void note_restore();
bool being_restored(const Capture &capture);

} // namespace cdc::capture
