// The columns of a flow's target. Creating, reading, writing and measuring its rows all go by this one list.
#pragma once

#include "model/flow.h"
#include "scd/ports.h"

namespace cdc {

// What a stream's event has in place of a sequence.
enum StampPart : int { stamp_version, stamp_time, stamp_ordinal, stamp_is_update, stamp_width };

// What a row of the target is made from.
struct Makings {
    const scd::TargetRow &row;
    std::optional<Datum> open_end{};
    int64 surrogate_key = 0;
    int64 batch_id = 0;
    scd::Row stamp{};
};

class Shape;

// What a column is for.
struct Role {
    // Which flows have it.
    enum class Need { Always, History, MarkedDeletes, Context, HistoryContext, Request };
    // What changes it in a stored row.
    enum class Change { Period, Values, Nothing };
    enum Trait : unsigned {
        NotNull = 1U << 0,
        Leading = 1U << 1,    // comes before the source's columns
        Optional = 1U << 2,   // meta_columns can leave it out
        Assignable = 1U << 3, // a table of the user's may give it any type that its values can be assigned to
        Probed = 1U << 4,     // batches read it back
    };

    // Its default name, and its key in meta_columns. Null if it has none.
    const char *key;
    // Where the catalog keeps its name. Null for a stream's, which is always the key, and for the source's.
    const char *FlowOptions::*name;
    Need need;
    // InvalidOid for the type of the flow's instants.
    Oid (*type)(const FlowOptions &);
    Change change;
    unsigned traits;
    // `held` counts the held columns, for the roles that each of them has.
    NullableDatum (*value)(const Shape &, const Makings &, int held);

    bool is(Trait trait) const { return (traits & trait) != 0; }
    bool is_needed_by(const FlowOptions &options) const;
};

extern const Role held_role;
extern const Role previous_role;

// Those that a dimension or a stream may add to the source's columns.
Vec<const Role *> added_roles(const FlowOptions &options);
bool is_added_column(const FlowOptions &options, const char *name);

// What a type 2 target's current flag says, as text.
const char *flag_text(const FlowOptions &options, bool is_current);

struct TargetColumn {
    const Role *role;
    // Null if this flow does without the column.
    const char *name;
    pg::Type type;
    // For a held or previous column, its place among the held ones.
    int held;
    bool not_null;
};

class Shape {
public:
    // `types` are those of the held columns, and then that of the flow's instants.
    Shape(const Flow &flow, Span<pg::Type> types);

    // In the order of a new table. The held columns lie side by side, and so do their previous values.
    Span<TargetColumn> all() const { return columns_; }
    // Those with a name.
    Vec<TargetColumn> present() const;
    // In all().
    int position_of(const Role &role) const;
    int position_of(const char *FlowOptions::*name) const;

    NullableDatum value(const TargetColumn &column, const Makings &makings) const
    {
        return column.role->value(*this, makings, column.held);
    }

    // Sets the slot's first values to those of these columns.
    void fill(TupleTableSlot *slot, Span<TargetColumn> columns, const Makings &makings) const
    {
        for (int i = 0; i < columns.size(); i++) {
            const NullableDatum cell = value(columns[i], makings);
            pg::set_value(slot, i, cell.value, cell.isnull);
        }
    }

    // How the target says no and yes: a dimension in its current flag, and a stream in its operation.
    Datum answer(bool yes) const { return answers_[yes ? 1 : 0]; }

private:
    Vec<TargetColumn> columns_;
    std::array<Datum, 2> answers_;
};

} // namespace cdc
