// A dimension during one pass: takes each key's events, folds them into what is stored, and writes the difference.
#pragma once

#include "target/writing.h"

namespace cdc::target {

Writing &open_dimension(const Opening &opening);

} // namespace cdc::target
