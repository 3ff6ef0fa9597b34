// Which of a source's tables have their triggers off, so that DDL on one partition need not look at all the others.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

// After DDL on the triggers at or below `touched`: a sentence about some trigger of the capture that is off, or null.
const char *find_lapse(const Capture &capture, Oid touched);
void forget_lapses(const Capture &capture);
void forget_lapses_of_table(Oid table);

} // namespace cdc::capture
