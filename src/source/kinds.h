// The one place that knows every kind of source.
#pragma once

#include "source/source.h"

namespace cdc::source {

// Those that source_kind can name.
Vec<const Kind *> all_kinds();
// Null if there is none.
const Kind *find_kind(const char *name);
const Kind &kind_of(const FlowOptions &flow);

// The flow must outlive its source.
Source &open_source(const Flow &flow);

} // namespace cdc::source
