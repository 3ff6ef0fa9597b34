// The columns that a flow cannot go on without.
#pragma once

#include "model/offer.h"

namespace cdc::target {

bool has_essential_columns(const Flow &flow, const Offer &offer);
// Fails, naming the column.
void require_essential_columns(const Flow &flow, const Offer &offer);

} // namespace cdc::target
