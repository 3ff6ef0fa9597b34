// The table in which a watermark flow keeps the rows that each batch read.
#pragma once

#include "pg/row_room.h"
#include "source/reading.h"

namespace cdc::source {

void create_staging_table(Flow &flow, const Offer &offer);

// It does nothing for a flow without such a table.
class Staging {
public:
    explicit Staging(const Layout &layout);

    // These are for a row in the shape of queried_input. The first says why it does not fit, or returns null.
    const char *misfit(TupleTableSlot *row) const;
    void add(TupleTableSlot *row);
    void write(catalog::BatchId &batch_id);

private:
    Oid table_;
    Vec<pg::Field> fields_;
    pg::Rows rows_;
    std::optional<pg::RowRoom> room_;
};

} // namespace cdc::source
