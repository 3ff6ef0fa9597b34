// Whether a column that is there already can hold values of a type unchanged.
#pragma once

#include "pg/relation.h"

namespace cdc {

bool fits(pg::Type existing, pg::Type wanted);
void require_to_fit(Oid table, const pg::Column &existing, pg::Type wanted);

// For a column that is read without conversion, which would be misread if its owner retyped it.
void require_readable_as(Oid table, const char *column, pg::Type type);
// For one whose index must sort as the fold does.
void require_sequence_collation(Oid table, const char *column, pg::Type type);

} // namespace cdc
