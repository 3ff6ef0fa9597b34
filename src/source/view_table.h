// A view as if it were a live table: its rows at first, and then what each transaction made of each key.
#pragma once

#include "source/source.h"

namespace cdc::source {

extern const Kind view_table_kind;

} // namespace cdc::source
