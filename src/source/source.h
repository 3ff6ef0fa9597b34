// Where a flow's events come from. Each kind of source is one implementation, which source/kinds.cpp chooses.
// An object serves one batch, repair or verify, and what it has locked stays locked for the transaction.
#pragma once

#include "pg/error.h"
#include "source/comparison.h"

namespace cdc::source {

struct Limit {
    std::optional<int64> batch_size;
    // These two are for a SourceKind::Whole.
    std::optional<TimestampTz> extracted_at;
    // If nothing differs, the checkpoint stays, and dated extracts can still use the time since.
    bool only_if_different = false;
    // More batches follow until nothing is pending, so a source may take more than batch_size if that is quicker.
    bool is_draining = false;
    // The batch is there to fill in new columns, so a polled source is read for nothing else.
    bool only_fills = false;
};

class Source {
public:
    Source(const SourceKind &kind, const Flow &flow) : kind_(kind), flow_(flow) {}

    const SourceKind &kind() const { return kind_; }

    // Creating a flow, in this order. Each `flow` is the one that this source was opened for.

    // Checks the caller's rights, ties the flow to the relation, and gives it its first checkpoint.
    virtual void attach(Flow &flow, Oid relation) = 0;
    // As offer(), for a flow that has no columns yet. This and the next two run as the flow's owner.
    virtual Offer first_offer() const { return columns(); }
    // Fails if the relation cannot serve the options, or advises on how it would serve them better.
    virtual void vet_options(const Offer & /*offer*/) const {}
    virtual void create_tables(Flow & /*flow*/, const Offer & /*offer*/, bool /*staging*/) const {}

    // For a SourceKind::View, before a batch: locks the view, and returns the tables that it has now.
    virtual Vec<Oid> view_tables() const { return {}; }

    // These three take no lock.

    // Fails if the flow has nothing to read from any more, or its records are damaged.
    Offer offer() const;
    // Fails as the next read would.
    virtual void require_able_to_read(const Offer & /*offer*/) const {}
    // What a batch locks to keep migrations away.
    virtual Vec<Oid> inputs() const = 0;

    // A batch: begin_batch, and then for each pass lock_before_snapshot and read.

    virtual void begin_batch(const Offer &offer, const Limit &limit) = 0;
    // Empty once the batch is read, and at once if nothing is pending.
    virtual std::optional<Pass> next_pass(const Offer &offer) = 0;
    // Locks and returns what else a pass reads.
    virtual Vec<Oid> lock_before_snapshot() const { return {}; }
    // Gives the pass's events to the sink, and returns how far it has read.
    virtual Checkpoint read(Reading &reading) = 0;
    // How many events later batches would read.
    virtual int64 count_pending(Reading & /*reading*/) { return 0; }

    // Between passes: whether the batch has read all up to a column's takes_over_at.
    virtual bool has_reached(Version version) const = 0;
    // Locks what fill reads. Returns false if the batch's passes give current rows a successor's values anyway.
    virtual bool begin_fill() { return false; }
    virtual void fill(Reading & /*reading*/) {}
    // After begin_fill, before a batch reads a replaced sequence: fails if new events would count as old ones.
    virtual void vet_sequence(Reading & /*reading*/) {}

    // verify. Returns false, or locks a state that the target should equal.
    virtual bool lock_state() { return false; }
    // Gives all of that state, in any order, and the keys that pending changes will reach.
    virtual void yield_state(Reading & /*reading*/, Comparison & /*comparison*/) {}

    // repair, once nothing is pending. Locks what it needs, and returns the pass that makes the target right, if any.
    virtual std::optional<Pass> begin_repair() { return std::nullopt; }
    virtual Checkpoint repair(Reading & /*reading*/) { return flow_.checkpoint(); }

    // erase, for a SourceKind::View, after begin_fill. Visits its rows at the checkpoint, the bad ones too, which a
    // query would fail on. They begin with the flow's read columns.
    virtual void scan_view(Reading & /*reading*/, Callback<void(TupleTableSlot *)> /*visit*/) {}

    // retry_rejects, for a kind that is not InOrder, after begin_repair. Returns how many stay.
    virtual int64 retry(Reading &reading);

protected:
    ~Source() = default;

    // Fails if the relation that has them is gone.
    virtual Offer columns() const = 0;
    [[noreturn]] void fail_as_dropped(const char *what, Place place = Place::caller()) const;

    const SourceKind &kind_;
    const Flow &flow_;
};

// For a flow that has lost its source.
const char *new_source_hint(const Flow &flow);

struct Kind : SourceKind {
    Source *(*open)(const SourceKind &, const Flow &);
};

template <typename Implementation>
Source *open_as(const SourceKind &kind, const Flow &flow)
{
    return make<Implementation>(kind, flow);
}

} // namespace cdc::source
