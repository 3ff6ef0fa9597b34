// A relation read from a checkpoint on its order_by columns.
//
// Reading only past the checkpoint loses a row that commits later with the same value. So by default a batch reads
// from the checkpoint itself, or from further back, and tells rows that it has seen by their digests. It keeps the
// digests of the rows it last saw, not of all it ever saw: a row that changes back to what it was is new again.
#pragma once

#include "source/sieve.h"

namespace cdc::source {

class Watermark {
public:
    explicit Watermark(Reading &reading);

    // Reads the rows not seen before, folds them, and moves the checkpoint.
    void read();
    void write(int64 batch_id);
    // Instead of write.
    void discard() { digests_.discard(); }

    // Visits the rows that `read` would, and changes nothing.
    void for_each_unseen(Callback<void(TupleTableSlot *)> visit);

private:
    // The condition on rows from a checkpoint on, for columns with these names.
    struct Window {
        const char *condition;
        pg::Parameters parameters;
    };

    Window window(const Vec<const char *> &names) const;
    bool take(TupleTableSlot *row, pg::IndexCursor &seen, Callback<void(TupleTableSlot *)> visit);
    bool can_be_checkpoint(TupleTableSlot *row);
    void write_seen();

    Reading &reading_;
    const Flow &flow_;
    Input input_;
    Sieve sieve_;
    Vec<const char *> names_;
    Vec<int> positions_;
    Vec<int> all_positions_;
    Vec<pg::Type> types_;
    TypedCells cells_;
    scd::Columns order_;

    bool has_checkpoint_ = false;
    scd::RowCopy checkpoint_;
    bool has_last_ = false;
    scd::RowCopy last_;
    scd::RowCopy current_;
    int64 unseen_ = 0;
    pg::Rows digests_;
    pg::Rows staged_;
};

void require_seen_table(const Flow &flow);
void create_watermark_tables(Flow &flow, const Offer &offer, bool staging);

// How many rows the next batches would read.
int64 count_pending_rows(Flow &flow, Snapshot snapshot);

} // namespace cdc::source
