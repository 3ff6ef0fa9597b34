// The audit of failed batches, the end of audit rows, and how far behind a flow is.
#pragma once

#include "capture/change_table.h"

namespace cdc::operate {

// After the batch's own work was rolled back.
void record_failure(Oid target, TimestampTz started_at, const ErrorData &error);

// Removes the flow's audit rows that finished before a time, with their rejects. Returns how many.
int64 purge_audit(const FlowOptions &flow, TimestampTz before, bool failures_only);

// These wait for no lock, and are empty if they would have to.
std::optional<capture::Pending> oldest_pending(const FlowOptions &flow, const Capture &capture);
std::optional<TimestampTz> oldest_pending_time(const FlowOptions &flow);

} // namespace cdc::operate
