// A table flow whose source may not have been unique on its keys all the time.
#pragma once

#include "source/reading.h"

namespace cdc::source {

// Without that, a key's final state is not defined.
void require_unique_keys(const Flow &flow);
// Whether the constraint may have been away since the flow last checked. Ask after the horizon: dropping it does not
// wait for a batch.
bool may_have_lost_key(const Flow &flow);
void note_key_checked(Flow &flow);

// Visits the key of each row that the source had at the checkpoint.
void for_each_original(Reading &reading, const Vec<Oid> &leaves, Callback<void(scd::Row)> visit);
// Whether a key had several rows at the end of any transaction from the checkpoint to the horizon.
bool has_repeated_keys(Reading &reading, Version horizon, const Vec<Oid> &leaves);

} // namespace cdc::source
