// Finds target rows that no sequence of events could have produced.
#pragma once

#include "model/layout.h"
#include "scd/ports.h"

namespace cdc::target {

struct Damage {
    const char *problem;
    const char *detail;
    scd::Row values;
    // Null if it has no key or start.
    const scd::TargetRow *row = nullptr;
};

// With `mend`, also gives it the changes that put the periods right and keep all the history they can.
void find_damage(const Layout &layout, Snapshot snapshot, Callback<void(const Damage &)> report, scd::Changes *mend);

} // namespace cdc::target
