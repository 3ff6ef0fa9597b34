// Turns rows in the shape of a change table into buffered changes.
#pragma once

#include "capture/change_table.h"

namespace cdc::capture {

class Recorder {
public:
    explicit Recorder(const Capture &capture);

    // These may allocate, and overwrite the slots' values.
    void record(ChangeType type, TupleTableSlot *row, Command command) const;
    // Records nothing if the two are identical.
    void record_update(TupleTableSlot *before, TupleTableSlot *after, Command command) const;

private:
    int32 capture_id_;
    Oid change_table_;
    Vec<int> positions_;
    std::optional<int> context_position_;
};

// Records an insert or a delete for each row of a leaf that the caller has locked against writers.
void record_all_rows(const Capture &capture, Oid leaf, ChangeType type);
// Records an update for each row of the source that has a value in one of these columns, as if it had been NULL.
void record_new_values(const Capture &capture, const Vec<int> &positions);

} // namespace cdc::capture
