// Which of a source's tables have their triggers off, so that DDL on one partition need not look at all the others.
// And which flows were there meanwhile, and so need a repair.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

// After DDL on the triggers at or below `touched`: a sentence about some trigger of the capture that is off, or null.
const char *find_lapse(const Capture &capture, Oid touched);
void forget_lapses(const Capture &capture);
void forget_lapses_of_table(Oid table);

// For each of the capture's flows. The caller has locked the capture's records, and waits for no flow.
void note_misses(const Capture &capture);
// When that was last done for the flow, or 0. Its own mended_version tells whether it has been repaired since.
Version last_miss(int32 capture_id, int32 flow_id);

} // namespace cdc::capture
