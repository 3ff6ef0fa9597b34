// A set of rows in memory, compared as an index on their types would.
#pragma once

#include "model/cells.h"

namespace cdc::erasure {

class ValueSet {
public:
    explicit ValueSet(Span<pg::Type> types);

    Span<pg::Type> types() const { return types_; }
    // A value for each type, none of them NULL. They are copied.
    void add(const Datum *values);
    bool contains(const Datum *values);
    // The greatest row whose first values are not after these, if so many of them are equal. Otherwise null.
    const Datum *last_through(Span<Datum> limit, int equal);
    // In order.
    Span<const Datum *> rows();

private:
    int compare(const Datum *a, const Datum *b) { return compare(a, b, types_.size()); }
    int compare(const Datum *a, const Datum *b, int count);
    bool is_among_sorted(const Datum *values);

    MemoryContext context_ = CurrentMemoryContext;
    Vec<pg::Type> types_;
    TypedCells cells_;
    Vec<const Datum *> rows_;
    // The first so many are in order, and distinct.
    int sorted_ = 0;
};

} // namespace cdc::erasure
