// A table of change events: each row inserted or updated is one.
#pragma once

#include "source/source.h"

namespace cdc::source {

extern const Kind feed_kind;

} // namespace cdc::source
