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

// Where the values of an earlier column of the same name lie in a change table.
struct Origin {
    pg::Type type;
    int position;
    // The last version that has them.
    Version through;
};

struct Offered {
    ColumnId id{};
    ColumnState state = ColumnState::Live;
    const char *name = nullptr;
    // No type means that its values are gone.
    pg::Type type;
    // In Offer::table. -1 if it is not there.
    int position = -1;
    const char *initial_value = nullptr;
    // For a captured column that the source has lost, the last version that has its values.
    Version lost_after = 0;
    // The column that has its roles now.
    std::optional<ColumnId> successor{};
    // Since when. Empty if that is the same column of the source, retyped.
    std::optional<Version> succeeded_at{};
    // Whether it was added under a name that had become free, rather than beside the column that it succeeded.
    bool reuses_name = false;
    // As its capture knows them.
    Span<const char *> former_names{};
    // When it got a name that another column had before.
    std::optional<Version> named_at{};

    // An essential column stays the same one to its flow, and takes its successors' values. These two are for that.
    Span<Origin> earlier{};
    // When its values were last replaced, until the flow has followed.
    std::optional<Version> replaced_at{};
};

// A record of an offered column, which the flow does not yet hold.
FlowColumn new_flow_column(const Flow &flow, const Offered &offered);
void note_type(FlowColumn &column, pg::Type type);
bool changes_collation(const FlowColumn &column, pg::Type to);

struct Offer {
    const SourceKind *kind = nullptr;
    // The relation that events are read from.
    Oid table = InvalidOid;
    Vec<Offered> columns;

    const Offered *find(ColumnId id) const;
    // The column itself if it is live, or else the successor that is. Null if there is none.
    const Offered *live_heir_of(ColumnId id) const;
    // What stood for the column before its heir, oldest first.
    Vec<Origin> origins_of(ColumnId id) const;
    // Of the live ones. Null if there is none.
    const Offered *named(const char *name) const;
    Vec<pg::Column> live() const;
    // A capture keeps those of its own columns, and otherwise the flow does.
    Span<const char *> former_names_of(const Flow &flow, ColumnId id) const
    {
        return kind->has_columns_of_capture() ? find(id)->former_names : flow.column(id)->former_names;
    }
    // As text, what rows that are older than a new column show in it. Null for NULL.
    const char *initial_value_of(const Offered &offered) const;
    // Whether that is only a placeholder, which a backfill has replaced before the column took over from another.
    bool has_placeholder(const FlowColumn &column) const;
    // The end of the range, from after one version through another, in which no column is lost.
    Version before_next_loss(Version after, Version through) const;
    // The last version that has values in a column which was succeeded, or 0.
    Version last_succession() const;
    // The type of the flow's first sequence column, or of the time of a commit or an extract.
    pg::Type instant_type(const Flow &flow) const;
};

// A list that begins with the columns which the flow has set aside, and of which no source knows.
Offer begin_offer(const SourceKind &kind, Oid table, const Flow &flow);
// Has an essential column take the place of its successor, which the flow retires.
void stand_in_for(Offered &essential, Offered &successor, const Flow &flow);

} // namespace cdc
