// The server's arrays of texts and integers.
#pragma once

#include "pg/memory.h"

namespace cdc::pg {

// Of any number of dimensions. A null pointer stands for NULL.
Vec<const char *> texts_of(Datum array);
Datum text_array(Span<const char *> texts);

// Without NULLs.
Vec<int32> integers_of(Datum array);
Datum integer_array(Span<int32> integers);

} // namespace cdc::pg
