// One batch of a flow, from its lock to its audit row.
#pragma once

#include "capture/versions.h"
#include "source/reading.h"

namespace cdc::flow {

struct BatchRequest {
    std::optional<int64> batch_size;
    std::optional<TimestampTz> snapshot_at;
    // The target was made by this statement, and has no index yet.
    bool target_is_new = false;
};

struct BatchResult {
    // Empty if there was nothing to do.
    std::optional<int64> batch_id;
    Counts counts;
    bool more = false;
};

// The caller holds the flow's lock.
BatchResult apply_batch(Flow &flow, const BatchRequest &request);

// Fails unless the transaction can see changes that commit after it began.
void require_read_committed(const char *action);
// Runs the body under the snapshot that the flow must read by, unless a batch of the flow has called us.
void with_flow_snapshot(const Flow &flow, Callback<void(Snapshot)> body);

// A batch under way.
class Batch {
public:
    explicit Batch(Flow &flow);

    // The first call makes this a batch that will be audited.
    int64 id();
    // Reads under a new snapshot, and writes what was folded.
    void pass(const Layout &layout, Callback<void(source::Reading &)> read);
    // Writes what the reader has folded, unless there were no events.
    void write(source::Reading &reading);
    // Stores the checkpoint and the audit row.
    BatchResult finish();

    BatchResult result;
    catalog::BatchId drawn_id;

private:
    Flow &flow_;
    BatchAudit audit_;
};

} // namespace cdc::flow
