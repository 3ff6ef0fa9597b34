// Bad rows: kept and counted, or the end of the batch if the flow asks for that.
#pragma once

#include "model/layout.h"
#include "pg/spi.h"
#include "scd/ports.h"

namespace cdc {

class Rejects {
public:
    explicit Rejects(const Flow &flow);

    // What retry_rejects reads. Both are empty for a row that a view could not compute.
    struct Values {
        Vec<int32> column_numbers;
        Vec<const char *> texts;

        void add(ColumnId id, Oid type, NullableDatum cell);
    };

    void add(Datum row_as_jsonb, const Values &values, const char *reason);
    // For a row of which only its event is left.
    void add(const Layout &layout, const scd::Event &event, const char *reason);
    // Warns once, and returns how many there were. They are numbered after the batch's earlier ones.
    int64 write(int64 batch_id, int64 earlier);

private:
    MemoryContext context_ = CurrentMemoryContext;
    const Flow &flow_;
    pg::Rows rows_;
    const char *first_reason_ = nullptr;
};

// For a flow whose columns have new ids.
void forget_reject_columns(const Flow &flow);

} // namespace cdc
