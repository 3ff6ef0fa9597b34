// One batch of a locked flow: its passes, its checkpoint and its audit row.
#pragma once

#include "flow/pipeline.h"
#include "source/source.h"

namespace cdc::flow {

struct BatchRequest {
    source::Limit limit;
    // The target was made by this statement, and has no index yet.
    bool target_is_new = false;
    // As Pass::inspects, for a first load that compares.
    bool inspects = false;
    // The caller is about to replace the source, and needs no warning that it should.
    bool is_last = false;
};

struct BatchResult {
    // Empty if there was nothing to do.
    std::optional<int64> batch_id;
    Counts counts;
    bool more = false;
    // As Reading::consumed.
    int64 consumed = 0;
};

// The caller holds the flow's lock.
BatchResult apply_batch(Flow &flow, const BatchRequest &request);

// Straight after lock_flow, as the flow's owner: lets its tables follow the source's migrations. Returns what the
// source offers, or fails if the flow cannot go on.
Offer catch_up(Flow &flow);

// A batch under way.
class Batch {
public:
    explicit Batch(Flow &flow, bool target_is_new = false);

    // Under a new snapshot, `read` gives the sink events and returns how far it got. Then all of that is written.
    void make_pass(const Offer &offer, Pass pass, Callback<Checkpoint(Pipeline &)> read);
    // A pass that gives stored rows their first_valid_from and overwritten values. `ceasing` is as for scd::Conformer.
    void conform_rows(const Offer &offer, Span<ColumnId> ceasing = {});

    // For rejects of earlier batches that stay.
    void count_rejected(int64 rows) { result_.counts.rejected += rows; }

    // For rows that were removed outside a pass. The batch is audited even if there are none.
    void count_deleted(int64 rows);
    // Stores the checkpoint and the audit row.
    void record() { record_at(GetCurrentTimestamp()); }
    // The same for a batch that has read the source: the flow has loaded, and no longer fails.
    void finish();
    const BatchResult &result() const { return result_; }

private:
    void write(Pipeline &pipeline);
    void record_at(TimestampTz now);

    Flow &flow_;
    bool target_is_new_;
    const char *first_definition_;
    Owed first_owed_;
    catalog::BatchId id_;
    BatchAudit audit_;
    BatchResult result_;
};

} // namespace cdc::flow
