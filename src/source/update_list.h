// columns_to_update: a column of a feed that names the columns which each event sets.
#pragma once

#include "model/layout.h"

namespace cdc::source {

// Fails unless a column of this type can be such a list.
void require_list_type(const char *column, pg::Type type);

class UpdateList {
public:
    // `position_of` says where a column lies in the rows.
    UpdateList(const Layout &layout, Callback<int(ColumnId)> position_of);

    // Returns why the row is bad, or null. A change has the list that had the name at its version.
    const char *read(TupleTableSlot *row, Version version);

    // As scd::Event::omitted, for that row.
    const bool *omitted() const { return omits_any_ ? omitted_ : nullptr; }

private:
    struct Name {
        const char *text;
        // Among the held columns. -1 for a column that is not held.
        int position;
        // In the rows, or -1.
        int cell;
        // The versions in which it means this column.
        Version after = 0;
        Version through = PG_INT64_MAX;
    };

    Name &add_name(const char *name, ColumnId id, int cell);
    const char *spelling_of(const char *typed) const;
    Span<Name> meanings_of(const char *name) const;
    static bool is_ambiguous(Span<Name> meanings, TupleTableSlot *row, Version version);

    const Layout &layout_;
    const char *list_name_;
    // Oldest first.
    Vec<Origin> origins_;
    // Sorted. A column and its successor have the same.
    Vec<Name> names_;
    bool *omitted_;
    bool omits_any_ = false;
};

} // namespace cdc::source
