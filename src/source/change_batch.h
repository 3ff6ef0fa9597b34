// Cuts a batch from a flow's pending changes. Table flows, feeds and streams all read through this.
#pragma once

#include "capture/change_table.h"
#include "model/flow.h"

namespace cdc::source {

// Whether the flow counts the change as an event.
bool is_event(const Flow &flow, capture::Change change);

// Visits the changes after the checkpoint, up to `horizon` or to the first transaction boundary at or after
// `batch_size` events, and moves the checkpoint. Returns whether it stopped short.
bool scan_batch(const Flow &flow, Progress &progress, Version horizon, std::optional<int64> batch_size,
                Snapshot snapshot, Callback<void(capture::Change)> visit);

void set_version(Progress &progress, Version version);
int64 count_pending_changes(const Flow &flow, Snapshot snapshot);

} // namespace cdc::source
