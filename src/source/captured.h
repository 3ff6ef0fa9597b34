// What sources have in common that read change tables.
#pragma once

#include "capture/change_table.h"
#include "capture/versions.h"
#include "source/sieve.h"
#include "source/source.h"

namespace cdc::source {

class CapturedSource : public Source {
public:
    using Source::Source;

    void attach(Flow &flow, Oid relation) override;
    Offer first_offer() const override;
    Vec<Oid> inputs() const override;

    void begin_batch(const Offer &offer, const Limit &limit) override;
    std::optional<Pass> next_pass(const Offer &offer) override;
    int64 count_pending(Reading &reading) override;
    bool has_reached(Version version) const override { return flow_.checkpoint().applied() >= version; }

protected:
    ~CapturedSource() = default;

    Offer columns() const override;
    // Whether the change counts as an event.
    virtual bool is_event(capture::Change change) const { return change.type() != capture::ChangeType::Preimage; }
    // Whether a batch has anything to do.
    virtual bool has_work() const;
    // Sets horizon_, once it is known that changes are pending.
    virtual void await_horizon(const Offer &offer);
    // In a change from before a column was lost, NULL is a value. Afterwards it is unknown. So each gets its own pass,
    // as do the changes before and after a takeover.
    virtual Version end_of_pass(const Offer &offer) const;

    // These two are for a source that is a table.
    const Capture &capture() const { return flow_.captures[0]; }
    // Its rows at the version, each with a number that follows its physical order. It needs the leaves.
    void scan_rows_at(Version version, Snapshot snapshot, Callback<void(TupleTableSlot *, int64)> visit) const;

    // Gives a new flow its checkpoint.
    void start_at_horizon(Flow &flow) const;
    void require_readable() const;
    void lock_leaves();
    // Those of all the flow's captures, in order of version.
    void scan_changes(capture::VersionRange range, Snapshot snapshot, Callback<bool(capture::Change)> visit) const;
    // Visits the pass's changes, up to the first transaction boundary at or after batch_size events, and moves
    // `reached` past them.
    void scan_pass(Reading &reading, Checkpoint &reached, Callback<void(capture::Change)> visit);

    std::optional<int64> batch_size_;
    std::optional<capture::Horizon> horizon_;
    // For each of the flow's captures.
    Vec<Span<Oid>> leaves_;

private:
    bool has_unwritten_changes() const;
    bool has_changes_after(Version version) const;

    // Where the present pass ends.
    std::optional<Version> through_;
    int64 events_ = 0;
    bool is_full_ = false;
};

// Tracks the table if need be, and keeps its capture from being purged or removed until the flow is visible.
Capture join_capture(Oid source, const SourceKind &kind, const FlowOptions &flow);
// Whether the flow would go wrong if its capture recorded no deletes.
bool needs_deletes(const SourceKind &kind, const FlowOptions &flow);

// Rows of the flow's change table.
Input captured_input(const Layout &layout);

} // namespace cdc::source
