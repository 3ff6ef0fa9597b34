// max_lateness and keep_history, by which a source rejects events and a ledger forgets them.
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
// The later of that and Rules::history_from: the flow cannot place an earlier event.
std::optional<Datum> known_from(const Layout &layout);
// What history_from would be at this time. Empty if no version is to go.
std::optional<Datum> history_cut_off(const Layout &layout, TimestampTz now);
// The clock, or the newest sequence if that is no date or time.
std::optional<Datum> present_instant(const Layout &layout, TimestampTz now);
std::optional<Datum> later_of(const Layout &layout, std::optional<Datum> a, std::optional<Datum> b);

} // namespace cdc
