// A relation that is read from a checkpoint on its order_by columns.
#pragma once

#include "source/source.h"

namespace cdc::source {

extern const Kind watermark_kind;

} // namespace cdc::source
