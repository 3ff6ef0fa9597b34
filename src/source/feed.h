// A table of change events: each row inserted or updated is one.
#pragma once

#include "source/source.h"
#include "source/unordered.h"

namespace cdc::source {

extern const Kind feed_kind;

// Whether a batch begins with the rows at the checkpoint. After a reset they are read last instead, when pending
// changes have corrected them.
inline bool has_yet_to_read_rows(const Flow &flow)
{
    return !flow.progress.loaded && !flow.must_reread();
}

// The rows that a feed has at first arrive before this, and its changes from here on.
inline constexpr int64 after_first_load = PG_INT64_MAX / 2;

// A feed has no state to compare with. So a repair reads once more every row that it still has, and events that were
// applied before change nothing. `occasion` is a phrase that the flow's name can follow.
void read_feed_by_place(Reading &reading, const Input &input, const char *occasion,
                        Callback<void(UnorderedEvents &)> add_rows,
                        Callback<void(UnorderedEvents &)> add_applied_changes);

} // namespace cdc::source
