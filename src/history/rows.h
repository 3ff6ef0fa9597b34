// A history's rows in the flow's types, sorted by key, start and end.
#pragma once

#include "history/times.h"
#include "model/faults.h"
#include "pg/sorter.h"
#include "pg/sql.h"

namespace cdc::history {

// What is found on the way.
struct Findings {
    // These keep the history from being imported.
    Faults refused;
    Faults dropped;
    Faults trimmed;
    Faults passed_over;
};

inline constexpr const char *empty_period = "an empty or backward period";

// A row has the held columns, and then these. An open end is NULL.
enum RowPart : int { row_from, row_to, row_deleted, row_number };

class Rows {
public:
    // Reads them all.
    Rows(const Layout &layout, const Request &request, const Times &times, Findings &findings);

    Span<pg::Type> types() const { return types_; }
    // Of the relation, usable or not.
    int64 count() const { return count_; }
    // Empty if it has none.
    std::optional<int64> greatest_number() const { return greatest_number_; }

    // An empty row after the last. It is valid until pop.
    scd::Row peek();
    void pop() { head_.reset(); }
    void close() { sorter_.close(); }

private:
    // How a value of the query gets into a row.
    struct Step {
        const char *column;
        int position;
        const pg::Cast *cast;
        // A blank text then means NULL, as in a table that was loaded from a file.
        bool parses;
    };

    void add_step(const pg::Column &column, const char *expression, pg::Type from, int position, pg::Sql &query);
    pg::Sql plan(const Columns &columns, Oid relation);
    void convert(TupleTableSlot *given, TupleTableSlot *row);
    void add(TupleTableSlot *given);
    static void tell_column(void *rows);

    const Layout &layout_;
    const Times &times_;
    Findings &findings_;
    const char *name_;
    Vec<pg::Type> types_;
    pg::Sorter sorter_;
    Vec<Step> steps_;
    const Step *step_ = nullptr;
    int64 count_ = 0;
    std::optional<int64> greatest_number_;
    std::optional<scd::Row> head_;
};

} // namespace cdc::history
