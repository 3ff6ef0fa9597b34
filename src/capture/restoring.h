// Telling a restore's rows from an application's writes, where the triggers exist before the data.
//
// A script sets the counter after all the data, so a counter that is behind its capture means a restore. pg_restore may
// set it at any point, while other workers still copy. But all its workers stay connected until the end, so the one
// that restores the catalog takes a lock for the rest of its session, and they all look for that lock.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

// In a session that is about to copy rows into the catalog.
void note_restore();
bool being_restored(const Capture &capture);

} // namespace cdc::capture
