// A dimension's live rows, for comparing with its source.
#pragma once

#include "model/layout.h"
#include "model/sink.h"

namespace cdc::target {

LiveRows *open_live_rows(const Layout &layout, Snapshot snapshot);

// The same for a target that is being adopted. Closing it after the last row fails, showing the rows, unless events
// could have produced all that the target has.
LiveRows *open_adopted_rows(const Layout &layout, Snapshot snapshot);

} // namespace cdc::target
