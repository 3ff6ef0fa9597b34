// History rests on which keys are equal and on which sequence comes first. A conversion must change neither.
#pragma once

#include "model/offer.h"
#include "model/route.h"

namespace cdc::target {

// Whether a hop could change either. From text to citext the bytes stay, and yet values become equal.
bool may_compare_differently(const FlowColumn &column, pg::Type to);

// `hop_of` gives null for a key that stays as it is.
void require_distinct_keys(const Flow &flow, const Offer &offer, Callback<const Hop *(const FlowColumn &)> hop_of);
// With an offer, pending changes count too.
void require_same_order(const Flow &flow, const Offer *offer, FlowColumn &column, const Hop &hop);

} // namespace cdc::target
