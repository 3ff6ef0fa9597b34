// Writes single rows with no SQL, as a replication worker does. Every index is kept and AFTER row triggers fire, which
// is how tools such as pg_repack learn of writes.
#pragma once

#include "pg/memory.h"

namespace cdc::pg {

class TableWriter {
public:
    // The body and then the triggers run as the table's owner, whose code they are. The caller has locked the table.
    static void with(Relation table, Callback<void(TableWriter &)> body);

    // Updates the row at `place` if that is valid, and otherwise inserts one. Returns where it is now.
    ItemPointerData write(ItemPointerData place, const Datum *values, const bool *nulls);
    void remove(ItemPointerData place);
    // For a row that the caller has put into the heap itself.
    void announce(TupleTableSlot *row);

private:
    explicit TableWriter(Relation table);

    void finish();

    EState *state_;
    ResultRelInfo *table_ = nullptr;
    TupleTableSlot *old_ = nullptr;
    TupleTableSlot *new_ = nullptr;
};

} // namespace cdc::pg
