// Keeps the plans of statements that find their rows by ctid, for the rest of the session. Planning one costs far more
// than running it for a few rows, and a batch has one for each partition.
#pragma once

#include "pg/memory.h"

namespace cdc::pg {

// Gives `run` a plan for the statement, which reads a relation of that shape. The caller is connected to SPI, and has
// registered the relation.
void with_lookup_plan(const char *statement, TupleDesc shape, Callback<void(SPIPlanPtr)> run);

} // namespace cdc::pg
