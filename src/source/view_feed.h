// A view over tables of events: each row inserted or updated is one, as each SELECT of that table shows it.
#pragma once

#include "source/source.h"

namespace cdc::source {

extern const Kind view_feed_kind;

} // namespace cdc::source
