// verify and repair.
#pragma once

#include "flow/batch.h"

namespace cdc::operate {

struct Problem {
    const char *problem;
    // jsonb
    std::optional<Datum> key;
    const char *detail;
};

void verify(Oid target, Callback<void(const Problem &)> report);
// Returns the counts of all that it did, pending changes included, and the id of its last batch.
flow::BatchResult repair(Oid target);

} // namespace cdc::operate
