// The columns that a flow's source offers now. The flow's own list catches up with this one when it applies.
#pragma once

#include "model/flow.h"

namespace cdc {

// What the engine must know of a kind of source.
struct SourceKind {
    enum Trait : unsigned {
        Captured = 1U << 0,   // read from change tables, and not polled
        InOrder = 1U << 1,    // each key's events come in the order in which they happened
        UniqueKeys = 1U << 2, // needs a constraint that keeps each key to one row
        OrderBy = 1U << 3,    // its checkpoint is a value of the order_by columns
        Whole = 1U << 4,      // each batch compares all of it, as of one time
        View = 1U << 5,       // its changes are worked out from those of a view's tables
    };

    const char *name;
    unsigned traits;

    bool is(Trait trait) const { return (traits & trait) != 0; }
    // Otherwise its columns are matched by name.
    bool has_columns_of_capture() const { return is(Captured) && !is(View); }
};

struct Offered {
    ColumnId id{};
    ColumnState state = ColumnState::Live;
    const char *name = nullptr;
    // No type means that its values are gone.
    pg::Type type;
    // In Offer::table. -1 if it is not there.
    int position = -1;
    std::optional<ColumnId> predecessor;
    const char *initial_value = nullptr;
    // For a captured column that the source has lost, the last version that has its values.
    Version lost_after = 0;
};

// A record of an offered column, which the flow does not yet hold.
FlowColumn new_flow_column(const Flow &flow, const Offered &offered);
void note_type(FlowColumn &column, pg::Type type);

struct Offer {
    const SourceKind *kind = nullptr;
    // The relation that events are read from.
    Oid table = InvalidOid;
    Vec<Offered> columns;

    const Offered *find(ColumnId id) const;
    // Of the live ones. Null if there is none.
    const Offered *named(const char *name) const;
    Vec<pg::Column> live() const;
    // As text, what rows that are older than a new column show in it. Null for NULL.
    const char *initial_value_of(const Offered &offered) const;
    // The end of the range, from after one version through another, in which no column is lost.
    Version before_next_loss(Version after, Version through) const;
    // The type of the flow's first sequence column, or of the time of a commit or an extract.
    pg::Type instant_type(const Flow &flow) const;
};

// For a source with no capture to number its columns: they are matched with the flow's by name.
Offer offer_by_name(const SourceKind &kind, const Flow &flow);

} // namespace cdc
