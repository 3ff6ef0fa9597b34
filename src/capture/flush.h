// Writes buffered rows into their change tables, below the executor: this runs inside other people's commits.
#pragma once

#include "capture/buffer.h"
#include "capture/versions.h"

namespace cdc::capture {

// The caller has locked the change tables. Returns whether any has an index or trigger of the user's.
bool flush(const Vec<Buffer *> &buffers, Stamp stamp);

} // namespace cdc::capture
