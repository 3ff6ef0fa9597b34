// Whether a batch may write a dimension some keys at a time, while their pages are at hand. Otherwise it
// writes all its deletes, then all its updates, and then all its inserts.
#pragma once

#include "model/layout.h"

namespace cdc::target {

// True if nothing on the target can tell the difference.
bool can_write_in_parts(const Layout &layout);

} // namespace cdc::target
