// Changing the types of a table's columns in place. It runs as the current role.
#pragma once

#include "pg/cast.h"

namespace cdc::pg {

struct Conversion {
    Oid table;
    const char *column;
    Type type;
    CastSettings settings{};
};

// Each column may come once. A table's columns are converted together, and so in one rewrite, if their settings agree.
void convert_columns(Span<Conversion> conversions);

// Whether an object that the server does not rebuild, such as a view, keeps the column's type from changing.
bool has_dependents(Oid table, const char *column);
// Whether nothing depends on the column's type, not even an index or constraint that may not work with another.
bool is_unhindered(const Conversion &conversion);
// Whether every value that the column has can be converted, with none rounded or cut.
bool is_exact(const Conversion &conversion);
inline bool can_convert(const Conversion &conversion)
{
    return is_unhindered(conversion) && is_exact(conversion);
}

// SQL for an expression's value in another type, by a cast or else through text.
const char *converted_sql(const char *expression, Oid from, Type to);

} // namespace cdc::pg
