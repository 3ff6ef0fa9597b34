// A live table: its rows at first, and then for each transaction the final state of each key that it changed.
#pragma once

#include "source/source.h"

namespace cdc::source {

extern const Kind table_kind;

} // namespace cdc::source
