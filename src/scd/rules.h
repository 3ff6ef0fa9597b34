// What a flow's options mean to the fold.
#pragma once

#include <optional>

#include "scd/row.h"

namespace cdc::scd {

enum class Type { Latest = 1, History = 2, Previous = 3 };

enum class Deletes { Apply, Ignore, Mark };

// How much the ledger must hold, beyond what the target shows, for later events to come out right.
enum class Recall {
    Nothing,     // events come in order, each at an instant of its own
    LastInstant, // nothing before a key's last instant can matter any more
    Everything,
};

struct ColumnRule {
    bool tracked = false;
    // Gone from the source. NULL in such a column means "not known", and equals anything.
    bool retired = false;
    // Stored rows do not have its values yet, so NULL in it differs from no value.
    bool is_new = false;
    // The column whose place it took, or -1. Between two rows that have a value there, NULL in this one tells nothing.
    int predecessor = -1;
    // NULL in an upsert keeps the key's earlier value.
    bool ignores_nulls = false;
    // Type 2: all of a key's periods show its latest value.
    bool overwrites = false;
};

struct Rules {
    Type type = Type::Latest;
    Deletes deletes = Deletes::Apply;
    Recall recall = Recall::Everything;
    // Whether an upsert may keep earlier values: some column ignores NULLs, or events omit columns.
    bool inherits = false;
    // Type 2: where a key's first period starts, unless its event is earlier.
    std::optional<Value> first_start;
    // Periods that ended before this are gone, so a key's oldest one need not be its first.
    std::optional<Value> history_from;
    // Never rewrite the past: move an event that is not after its key's latest.
    bool retime = false;
    // Rows say which event made them. Only for events that come in order, as the ledger has no causes.
    bool keeps_causes = false;

    int width = 0;
    const ColumnRule *columns = nullptr;
    int sequence_count = 1;
    // For each sequence column, the held column that repeats it. Null unless the target holds them all.
    const int *held_sequence = nullptr;

    bool has_retired() const
    {
        for (int column = 0; column < width; column++) {
            if (columns[column].retired)
                return true;
        }
        return false;
    }

    bool overwrites(int column) const { return columns[column].overwrites && !columns[column].retired; }

    bool overwrites() const
    {
        for (int column = 0; column < width; column++) {
            if (overwrites(column))
                return true;
        }
        return false;
    }

    // Sets `into` to `row`, with the overwritten columns of `latest`.
    void overwrite(Row row, Row latest, RowCopy &into) const
    {
        into.assign_each([&](int column) { return overwrites(column) ? latest : row; });
    }

    // Whether an upsert leaves the column as it is. `omitted` is as in Event.
    bool keeps(int column, Row upsert, const bool *omitted) const
    {
        return upsert.nulls[column] && (columns[column].ignores_nulls || (omitted != nullptr && omitted[column]));
    }

    // Sets `into` to `row`, with what `earlier` knows of retired columns.
    void inherit_retired(Row row, Row earlier, RowCopy &into) const
    {
        into.assign_each([&](int column) { return columns[column].retired && row.nulls[column] ? earlier : row; });
    }

    Columns values(Cells &cells) const { return {&cells, 0, width}; }
    Columns sequence(Cells &cells) const { return {&cells, width, sequence_count}; }
    Columns cause(Cells &cells) const { return {&cells, width + sequence_count, keeps_causes ? 1 : 0}; }
    // An instant is a value of the first sequence column.
    Columns instant(Cells &cells) const { return {&cells, width, 1}; }
};

// The least recall that keeps a flow's result independent of how events are batched.
constexpr Recall recall_for(const Rules &rules, bool in_order, bool sequenced_by_columns)
{
    if (in_order)
        return sequenced_by_columns ? Recall::LastInstant : Recall::Nothing;
    const bool last_event_decides = rules.type == Type::Latest && rules.deletes == Deletes::Apply && !rules.inherits;
    return last_event_decides ? Recall::LastInstant : Recall::Everything;
}

} // namespace cdc::scd
