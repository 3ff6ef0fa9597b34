// A migration may move a feed's or watermark's sequence back, as from milliseconds to seconds. Every event after that
// would count as late, and current rows would silently stop changing.
#pragma once

#include "source/sieve.h"

namespace cdc::source {

using RowScan = Callback<void(Callback<void(TupleTableSlot *)>)>;

// Fails if both the source as a whole and most of its keys lie behind what the flow has applied. Either alone may only
// mean that rows were deleted or repaired.
void require_no_setback(Reading &reading, const Input &input, RowScan scan_rows);

} // namespace cdc::source
