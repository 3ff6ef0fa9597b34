// How far the rows that a flow has stored reach. These run as the flow's owner.
#pragma once

#include "model/layout.h"

namespace cdc::target {

// The latest start, end or sequence in the target and its ledger, optionally only of those before an instant. Empty if
// there is none, or if instants are neither numbers nor times.
std::optional<Datum> latest_instant(const Layout &layout, std::optional<Datum> before = std::nullopt);

} // namespace cdc::target
