// max_lateness, by which a source rejects events and a ledger forgets them.
#pragma once

#include "model/layout.h"

namespace cdc {

// The earliest instant that an event may have. Relaxing max_lateness does not bring back what was pruned, so it never
// moves back.
std::optional<Datum> earliest_allowed(const Layout &layout);

} // namespace cdc
