// Finds what is wrong with a flow's target, and with the captures that it reads.
#pragma once

#include "pg/memory.h"

namespace cdc::operate {

struct Problem {
    const char *problem;
    // jsonb
    std::optional<Datum> key;
    const char *detail;
};

void verify(Oid target, Callback<void(const Problem &)> report);

} // namespace cdc::operate
