// Turns a source's rows into events: picks out the columns, tests the conditions, and spots bad rows.
#pragma once

#include "model/condition.h"
#include "pg/cast.h"
#include "pg/json.h"
#include "source/expectations.h"
#include "source/reading.h"
#include "source/update_list.h"

namespace cdc::source {

// Which columns the rows have, and where.
struct Input {
    Span<ColumnId> ids;
    Span<pg::Field> fields;
    // For computed rows: where a text says why the row is bad, if it is, and where a jsonb adds to its reject.
    std::optional<int> fault_position{};
    std::optional<int> origin_position{};
    // For changes. It is NULL in a row of the table itself.
    std::optional<int> version_position{};
    // For a flow that keeps who made each change. The same.
    std::optional<int> context_position{};

    // -1 if the rows do not have the column.
    int position_of(ColumnId id) const;
};

// An erased row is an old event of a key that was removed. Nothing must keep it, not even as a bad row.
enum class Verdict { Event, Truncate, Bad, Erased };

class Sieve {
public:
    Sieve(Reading &reading, const Input &input);

    // Sets event() without judging the row. `time` is its sequence if the flow has no sequence_by.
    void extract(TupleTableSlot *row, Datum time);
    // The same, and also sets its operation. Values that were erased are replaced, in the row too.
    Verdict judge(TupleTableSlot *row, Datum time);
    // Instead of judge, for a row that is known to be bad.
    Verdict condemn(TupleTableSlot *row, const char *fault);
    // Points into the row.
    const scd::Event &event() const { return event_; }
    bool has_key() const;
    // The same for rows with the same key and sequence. Not for a flow that has no sequence_by.
    pg::Digest tie_of(TupleTableSlot *row) const { return pg::digest_of(row, tie_positions_, pg::Lifetime::Stored); }

    // These two are for the row that was last judged bad.
    const char *fault() const { return fault_; }
    void reject(TupleTableSlot *row);
    // From now on, an earlier sequence is too late.
    void refuse_before(std::optional<Datum> instant) { earliest_ = instant; }

private:
    // An older change has an essential column's value in the one that had its name then.
    struct Fallback {
        int column;
        int position;
        const pg::Cast *cast;
        bool can_fail;
        const char *name;
    };

    // What a successor shows in changes from before its backfill. It counts as NULL.
    struct Placeholder {
        int column;
        Datum value;
    };

    void fall_back(TupleTableSlot *row);
    Verdict heed_erasures(TupleTableSlot *row, Verdict verdict);
    void replace(TupleTableSlot *row, const char *name, const char *replacement, scd::Row current);
    const char *find_fault(TupleTableSlot *row, bool truncate);
    const char *complete_upsert(TupleTableSlot *row, Version version);

    MemoryContext context_ = CurrentMemoryContext;
    Reading &reading_;
    const Layout &layout_;
    Input input_;
    Vec<int> positions_;
    Vec<int> tie_positions_;
    // For each column, the latest first.
    Vec<Fallback> fallbacks_;
    MemoryContext converted_ = nullptr;
    const char *unconverted_ = nullptr;
    Vec<Placeholder> placeholders_;
    Vec<FlowColumn *> order_;
    Condition deletes_;
    Condition truncates_;
    Expectations expectations_;
    UpdateList *update_list_ = nullptr;
    std::optional<Datum> earliest_;

    Datum *values_;
    bool *nulls_;
    scd::Event event_;
    const char *fault_ = nullptr;
    pg::JsonShape *json_ = nullptr;
};

} // namespace cdc::source
