// Makes the target's live rows match a source's present state, by folding their differences as events.
#pragma once

#include "source/comparison.h"

namespace cdc::source {

// It decides which rows become events.
enum class Purpose {
    FirstLoad, // every row. A key that only the target has is its owner's and stays, unless the flow has adopted it
    Extract,   // the differences, and the earlier rows of a key that has several
    Repair,    // only the differences, which are no news of the source's sequence
};

// When the differences take effect.
struct Moment {
    // For a flow with no sequence_by.
    Datum sequence;
    // As Event::observed.
    std::optional<Datum> observed;
    // Instead of `sequence`, for a key that has no past.
    std::optional<Datum> initial{};
};

struct Reconciled {
    int64 live_rows = 0;
    int64 deletes = 0;
};

Reconciled reconcile(Reading &reading, Purpose purpose, Moment moment, Comparison::Order order,
                     Callback<void(Comparison &)> yield_state);

// For a first load that sees the source at this time.
Moment first_load_moment(const Layout &layout, TimestampTz time);

// The time as Event::observed: empty if the flow's sequence is not a time.
std::optional<Datum> as_observed(const Layout &layout, TimestampTz time);

} // namespace cdc::source
