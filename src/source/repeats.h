// A table that may not have been unique on a flow's keys all the time.
#pragma once

#include "source/reading.h"

namespace cdc::source {

// Without that, a key's final state is not defined. It goes by the names that the source has now.
void require_unique_keys(const Flow &flow, const Offer &offer);

// As it is now: dropping the constraint does not wait for a batch.
Version last_key_drop(const Capture &capture);
// Whether the constraint may have been away since the flow last checked. Ask after the horizon.
bool may_have_lost_key(const Flow &flow, const Offer &offer, const Capture &capture);

// Gives a visitor the key of each row that the source had at the checkpoint.
using Originals = Callback<void(Callback<void(scd::Row)>)>;
// Whether a key had several rows at the end of any transaction from the checkpoint to the horizon.
bool has_repeated_keys(Reading &reading, Version horizon, Originals originals);

} // namespace cdc::source
