// Puts the rows of one of a source's tables into the shape of its change table.
#pragma once

#include "capture/change_table.h"
#include "pg/cast.h"

namespace cdc::capture {

class RowMap {
public:
    // Fails if a captured column is not as the change table expects, which event triggers prevent unless they are off.
    RowMap(const Capture &capture, Relation leaf);

    // `into` comes from make_change_slot. Its added columns are left NULL, and its values point into `row`.
    void map(TupleTableSlot *row, TupleTableSlot *into) const;

private:
    struct Origin {
        int position;
        ExprState *virtual_value;
        // Null unless the change table has kept a wider type.
        const pg::Cast *widening;
    };

    Vec<int> positions_;
    Vec<Origin> origins_;
    ExprContext *expressions_ = nullptr;
};

// Visits a locked leaf's rows in the shape of the change table. What `visit` allocates is freed per row.
void scan_leaf(const Capture &capture, Oid leaf, Snapshot snapshot, Callback<void(TupleTableSlot *)> visit);

} // namespace cdc::capture
