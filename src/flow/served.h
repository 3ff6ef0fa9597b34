// Tracking a table again must leave its flows what they read.
#pragma once

#include "catalog/records.h"

namespace cdc::flow {

void require_flows_served(const Capture &capture, bool capture_deletes, Span<const char *> columns);

} // namespace cdc::flow
