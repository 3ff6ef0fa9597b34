// Tells beforehand whether a table can take a row: its length limits, its B-tree indexes and its pages.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class RowRoom {
public:
    // A column of the table, and the number by which its value is asked for.
    struct Origin {
        const char *column;
        int number;
        int32 typmod;
    };
    // For a column whose value is short, and not known yet.
    static constexpr int unknown = -1;

    using Values = Callback<NullableDatum(int)>;

    // The caller has locked the table.
    RowRoom(Oid table, const Vec<Origin> &origins);
    // For an index that is built later.
    void expect_index(const Vec<const char *> &columns);

    // Whether any row can be too large for a page.
    bool can_overflow() const { return can_overflow_; }
    // Why the row does not fit, or null.
    const char *misfit(Values values) const;
    const char *index_misfit(Values values) const;

private:
    struct Slot {
        Form_pg_attribute column;
        Type type;
        // Empty if the column is left NULL.
        std::optional<int> number;
    };

    void add_index(const Vec<int> &positions);
    NullableDatum value_of(const Slot &slot, Values values) const;
    bool fits_index(const Vec<int> &positions, Values values) const;
    Size stored_size(std::optional<Values> values, bool exact) const;

    Oid table_;
    Vec<Slot> slots_;
    Vec<int> shorter_strings_;
    Vec<Vec<int>> indexes_;
    bool can_overflow_;
};

} // namespace cdc::pg
