// The columns that a flow's source offers now. The flow's own list catches up with this one when it applies.
#pragma once

#include "model/flow.h"

namespace cdc {

struct Offered {
    ColumnId id{};
    ColumnState state = ColumnState::Live;
    const char *name = nullptr;
    // No type means that its values are gone.
    pg::Type type;
    // In the change table, or for a flow with no capture in the source. -1 if it is not there.
    int position = -1;
    std::optional<ColumnId> predecessor;
    const char *initial_value = nullptr;
    // For a captured column that the source has lost, the last version that has its values.
    Version lost_after = 0;
};

// A record of an offered column, which the flow does not yet hold.
FlowColumn new_flow_column(const Flow &flow, const Offered &offered);
// As text, what rows that are older than a new column show in it. Null for NULL.
const char *initial_value_of(const Flow &flow, const Offered &offered);
void note_type(FlowColumn &column, pg::Type type);

struct Offer {
    Vec<Offered> columns;

    const Offered *find(ColumnId id) const;
    // Of the live ones. Null if there is none.
    const Offered *named(const char *name) const;
    Vec<pg::Column> live() const;
    // The end of the range, from after one version through another, in which no column is lost.
    Version before_next_loss(Version after, Version through) const;
    // The type of the flow's first sequence column, or of commit and snapshot times.
    pg::Type instant_type(const Flow &flow) const;
};

// Takes no lock. Fails if the flow has nothing to read from any more, or its records are damaged.
Offer offer_to(const Flow &flow);
// For a flow that is being created, and has no records to check.
Offer offer_to_new(const Flow &flow);

} // namespace cdc
