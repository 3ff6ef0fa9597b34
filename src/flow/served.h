// Tracking a table again must leave its flows what they read.
#pragma once

#include "capture/track.h"

namespace cdc::flow {

void require_flows_served(const Capture &capture, const capture::Recording &recording);

} // namespace cdc::flow
