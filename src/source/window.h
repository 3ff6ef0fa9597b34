// The rows of a watermark's source that a batch reads.
//
// Reading only past the checkpoint loses a row that commits later with the same value. So by default a batch reads
// from the checkpoint itself, or from further back, and tells rows that it has seen by their digests. It keeps the
// digests of the rows it last saw, not of all it ever saw: a row that changes back to what it was is new again.
#pragma once

#include "pg/index_cursor.h"
#include "source/sieve.h"

namespace cdc::source {

class Window {
public:
    Window(Reading &reading, std::optional<int64> batch_size);

    // The checkpoint that it reads from.
    Checkpoint start() const;
    // Visits the rows not seen before, in the shape of queried_input. It writes nothing.
    void for_each_unseen(Callback<void(TupleTableSlot *)> visit);
    // Afterwards, one of these two. Notes the rows as seen, and returns the checkpoint that follows them.
    Checkpoint advance();
    void discard() { digests_.discard(); }

private:
    // The condition on rows from a checkpoint on, for columns with these names.
    struct Range {
        const char *condition;
        pg::Parameters parameters;
    };

    Range range(const Vec<const char *> &names) const;
    bool take(TupleTableSlot *row, pg::IndexCursor &seen, Callback<void(TupleTableSlot *)> visit);
    bool can_be_checkpoint(TupleTableSlot *row);
    void write_seen();

    Reading &reading_;
    const Flow &flow_;
    std::optional<int64> batch_size_;
    Input input_;
    Sieve sieve_;
    Vec<const char *> names_;
    Vec<int> positions_;
    Vec<int> all_positions_;
    Vec<pg::Type> types_;
    TypedCells cells_;
    scd::Columns order_;

    bool finds_place_anew_ = false;
    bool has_checkpoint_ = false;
    scd::RowCopy checkpoint_;
    bool has_last_ = false;
    scd::RowCopy last_;
    scd::RowCopy current_;
    int64 unseen_ = 0;
    pg::Rows digests_;
};

// Where a flow keeps those digests.
void create_seen_table(Flow &flow);
void require_seen_table(const Flow &flow);

} // namespace cdc::source
