// Rows as jsonb objects.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class JsonShape {
public:
    explicit JsonShape(Span<Field> fields);

    // Never fails on a value: a row that jsonb refuses, as for a \u0000 in a json column, has its values as text.
    Datum convert(const Datum *values, const bool *nulls) const;

private:
    Datum convert_as(TupleDesc shape, const Datum *values, const bool *nulls) const;

    Span<Field> fields_;
    TupleDesc typed_;
    TupleDesc textual_;
};

} // namespace cdc::pg
