// Reads some columns of a leaf's rows, by ctid, under the active snapshot.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class StoredRow {
public:
    // `columns` are as for RowEdits.
    StoredRow(Relation leaf, Span<Column> columns);

    // Whether the row is there, and has at these positions of `columns` just what `values` has.
    bool has_values(ItemPointerData place, const TupleTableSlot *values, Span<int> positions);
    // NULL if the row is not there.
    NullableDatum value(ItemPointerData place, const char *column);
    void close() { ExecDropSingleTupleTableSlot(row_); }

private:
    bool fetch(ItemPointerData place);

    Relation leaf_;
    Span<Column> columns_;
    // For each of them once it is needed: its position in the leaf, or -1 if that has another type.
    std::optional<int> *positions_;
    TupleTableSlot *row_;
};

} // namespace cdc::pg
