// A flow that an erasure reaches, and erasing from its tables.
#pragma once

#include "erasure/rejects.h"
#include "erasure/tally.h"
#include "model/offer.h"

namespace cdc::erasure {

// The flow is locked. Subjects are in the names of its source.
class ReachedFlow {
public:
    explicit ReachedFlow(Flow locked);

    // Before all else, and after the flows that feed it have been erased from.
    void apply_pending();
    // Empty for a stream.
    Vec<pg::Column> keys() const;
    bool is_in_order() const;
    void collect_keys(const Subject &subject, Identity &identity) const;
    void require_replaceable(const Subject &subject) const;
    // For a flow that reads a view: the cells that its rows begin with, and those rows.
    Vec<Cell> view_cells() const;
    void scan_view(Callback<void(TupleTableSlot *)> visit) const;

    // The subject has the identity's keys among its criteria, if all their versions are to go.
    void erase(const Subject &arriving, const Identity &identity, Span<BaseTable> bases, Tally &tally);
    // Once for each flow, last of all. Warns if it could not be searched.
    void finish(Tally &tally);

    // What went from its target, in the target's names.
    Span<Subject> passed_on() const { return passed_on_; }

    Flow flow;

private:
    Subject with_lost_columns(const Subject &subject) const;
    void warn_of_inherited_values(const Subject &subject) const;
    void warn_of_unheld_columns(const Store &target, const Subject &subject, const Identity &identity) const;
    void note_missed_columns(const Store &target, const Subject &subject);
    void sweep_tables(const Subject &subject, const Identity &identity, Tally &tally);
    void sweep_target(const Store &target, const Subject &subject, const Identity &identity, Tally &tally);

    Offer offer_;
    Vec<Subject> passed_on_;
    bool has_matched_ = false;
    // Those of its target that may have the subject's values, in rows that cannot be found.
    Vec<const char *> missed_columns_;
};

} // namespace cdc::erasure
