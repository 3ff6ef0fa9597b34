// Rows as jsonb objects.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class JsonShape {
public:
    // Each column's `number` is its position in the arrays given to `convert`.
    explicit JsonShape(Span<Column> columns);

    // Never fails on a value: a row that jsonb refuses, as for a \u0000 in a json column, has its values as text.
    Datum convert(const Datum *values, const bool *nulls) const;

private:
    Datum convert_as(TupleDesc shape, const Datum *values, const bool *nulls) const;

    Span<Column> columns_;
    TupleDesc typed_;
    TupleDesc textual_;
};

} // namespace cdc::pg
