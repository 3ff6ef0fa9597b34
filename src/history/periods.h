// Turns a history's sorted rows into periods that a target can hold, one key at a time.
#pragma once

#include "history/rows.h"

namespace cdc::history {

class Periods final : public scd::KeyPeriods {
public:
    Periods(const Layout &layout, const Request &request, const Times &times, Rows &rows, Findings &findings);

    // The visit must read all of the key's periods.
    void for_each_key(Callback<void(scd::Row)> visit);
    const scd::TargetRow *next() override;
    void pass_over(Why why) override;

private:
    Datum part(scd::Row row, RowPart part) const { return row.values[layout_.width() + part]; }
    std::optional<Datum> optional_part(scd::Row row, RowPart which) const;
    const char *describe(scd::Row row) const;
    void drop_as_empty(scd::Row row);
    scd::Row peek_usable();
    std::optional<Datum> end_before(scd::Row following);
    bool take(scd::Row next);

    const Layout &layout_;
    bool trims_;
    const Times &times_;
    Rows &rows_;
    Findings &findings_;
    TypedCells cells_;
    scd::Columns columns_;
    scd::RowCopy key_;
    scd::RowCopy row_;
    bool has_row_ = false;
    MemoryContext scratch_ = new_context();
    scd::TargetRow period_;
};

} // namespace cdc::history
