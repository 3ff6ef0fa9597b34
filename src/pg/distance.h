// Arithmetic on the types that have a distance_type.
#pragma once

#include "pg/types.h"

namespace cdc::pg {

// `value` less a distance such as '5 minutes', in the value's own type.
Datum subtract(Datum value, Type type, const char *distance);

} // namespace cdc::pg
