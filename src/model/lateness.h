// max_lateness, by which a source rejects events and a ledger forgets them.
#pragma once

#include "model/layout.h"

namespace cdc {

// Checks an argument that is a distance between two values of a column, and returns what to store.
const char *read_distance(const Flow &flow, const char *text, const char *argument, const char *column, Oid measured);

// The earliest instant that an event may have. Relaxing max_lateness does not bring back what was pruned, so it never
// moves back.
std::optional<Datum> earliest_allowed(const Layout &layout);

// Where the ledger begins, if it was ever pruned.
std::optional<Datum> pruned_before(const Layout &layout);

} // namespace cdc
