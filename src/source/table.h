// A live table: its rows at first, and then for each transaction the final state of each key that it changed.
#pragma once

#include "capture/versions.h"
#include "source/reading.h"

namespace cdc::source {

void load_table(Reading &reading, const capture::Horizon &horizon, const Vec<Oid> &leaves);
// If the source has repeated keys since the checkpoint, this needs its leaves.
void read_table(Reading &reading, Version horizon, bool keys_repeat, const Vec<Oid> &leaves);

// The next time on the flow's own clock, which only moves forward whatever the server's does.
TimestampTz advance_clock(Progress &progress, TimestampTz time);
// What a row that was seen at `time` is sequenced by in a first load, if the flow has no sequence_by.
Datum first_load_time(const Layout &layout, TimestampTz time);
// The time as Event::observed: empty if the flow's sequence is not a time.
std::optional<Datum> as_observed(const Layout &layout, TimestampTz time);

} // namespace cdc::source
