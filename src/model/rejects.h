// Bad rows: kept and counted, or the end of the batch if the flow asks for that.
#pragma once

#include "model/layout.h"
#include "pg/digest.h"
#include "pg/sorter.h"
#include "pg/spi.h"
#include "scd/ports.h"

namespace cdc {

// Among a reject's column numbers: it has only the columns of its event, and not those that conditions test.
inline constexpr int32 only_event_columns = 0;

// A stored reject's values by column number, from two of the columns that read_rejects gave.
struct NumberedTexts {
    NumberedTexts(NullableDatum column_numbers, NullableDatum column_texts);

    // The two differ in length only in a damaged catalog.
    int size() const { return std::min(numbers.size(), texts.size()); }

    // Otherwise only the names in its JSON tell the columns.
    bool is_known;
    Vec<int32> numbers;
    Vec<const char *> texts;
};

class Rejects {
public:
    explicit Rejects(const Flow &flow);

    // What retry_rejects reads. A row that a view could not compute has only read_at.
    struct Values {
        Vec<int32> column_numbers;
        Vec<const char *> texts;
        // Of its key and sequence.
        std::optional<pg::Digest> tie;
        // The last version drawn. Any later migration of the view's tables has a greater one.
        std::optional<Version> read_at;

        void add(ColumnId id, Oid type, NullableDatum cell);
    };

    void add(Datum row_as_jsonb, const Values &values, const char *reason);
    // For a row of which only its event is left.
    void add(const Layout &layout, const scd::Event &event, const char *reason);
    // For each row of a feed or watermark, before it may be added. Earlier rejects with its key and sequence then no
    // longer win a tie when they are retried.
    void note_arrival(Callback<pg::Digest()> tie);
    // Warns once, and returns how many there were. They are numbered after the batch's earlier ones.
    int64 write(int64 batch_id, int64 earlier);

private:
    MemoryContext context_ = CurrentMemoryContext;
    const Flow &flow_;
    pg::Rows rows_;
    // A digest, and how many rejects came before it.
    pg::Rows arrivals_;
    std::optional<bool> has_stored_ties_;
    const char *first_reason_ = nullptr;
};

// The reason for a value that does not fit its column's new type, and whether a reason is such a one.
const char *retyped_reason(const char *column, const char *fault);
bool is_retyped_reason(const char *reason);
// A reason may quote the server's message, and that a value. One for a row that a view could not compute may be no
// more.
const char *reason_without_values(const char *reason, bool is_from_view);
// The batch_id, the ordinal and these columns of the flow's rejects, in order. They are copied, because a user's code
// must not run while they are read.
pg::Sorter &read_rejects(const Flow &flow, const char *columns, std::initializer_list<Oid> types,
                         const char *condition = "true");

// For a flow whose columns have new ids.
void forget_reject_columns(const Flow &flow);
// For a column that has a new type. A value stays as it is where `convert` finds it bad.
void convert_rejects(const Flow &flow, const FlowColumn &column, Callback<const char *(const char *)> convert);

} // namespace cdc
