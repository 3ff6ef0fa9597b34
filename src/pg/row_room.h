// Tells beforehand whether a table can take a row: its length limits, its B-tree indexes and its pages.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class RowRoom {
public:
    // The position of a value that is short, and not known yet.
    static constexpr int unknown = -1;

    using Values = Callback<NullableDatum(int)>;

    // Each origin is named after the column that it fills. The caller has locked the table.
    RowRoom(Oid table, const Vec<Field> &origins);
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
        std::optional<int> position;
    };

    struct Index {
        // Over the table's columns.
        List *keys;
        List *condition;
        // The columns that the keys read.
        Vec<int> positions;
        bool is_plain;
    };

    void add_own_indexes(Relation part, Relation table);
    void add_index(List *keys, List *condition);
    NullableDatum value_of(const Slot &slot, Values values) const;
    bool fits_index(const Index &index, Values values) const;
    Size entry_size(const Index &index, Values values) const;
    Size stored_size(std::optional<Values> values, bool exact) const;

    Oid table_;
    TupleDesc shape_;
    Vec<Slot> slots_;
    Vec<int> shorter_strings_;
    Vec<Index> indexes_;
    bool can_overflow_;
};

} // namespace cdc::pg
