// A stream during one pass: appends a row for each event, with no fold.
#pragma once

#include "target/writing.h"

namespace cdc::target {

// Each event has a stamp in place of its sequence.
Writing &open_stream(const Opening &opening);

} // namespace cdc::target
