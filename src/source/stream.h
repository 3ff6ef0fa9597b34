// A stream: changes copied to an append-only table, with no fold.
#pragma once

#include "model/offer.h"
#include "pg/row_room.h"
#include "pg/spi.h"
#include "source/rejects.h"

namespace cdc::source {

class Stream {
public:
    Stream(Flow &flow, const Offer &offer, Snapshot snapshot);

    // The source's rows at the checkpoint, as inserts under that version.
    void read_initial_rows(const Vec<Oid> &leaves, TimestampTz now);
    // Returns whether it stopped at batch_size.
    bool read_changes(Version horizon, std::optional<int64> batch_size);
    int64 events() const { return events_; }
    void write(int64 batch_id, Counts &counts);

private:
    void add(TupleTableSlot *row, const std::array<Datum, 3> &stamp, bool inserts, bool is_update);

    Flow &flow_;
    Snapshot snapshot_;
    Vec<pg::Field> columns_;
    pg::Rows rows_;
    pg::RowRoom room_;
    Rejects rejects_;
    std::array<Datum, 2> operations_;
    int64 events_ = 0;
};

} // namespace cdc::source
