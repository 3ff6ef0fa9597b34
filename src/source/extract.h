// A relation that holds the whole state: its events are its differences from the target.
#pragma once

#include "source/source.h"

namespace cdc::source {

extern const Kind extract_kind;

} // namespace cdc::source
