// What becomes of a capture when a flow ceases to read it.
#pragma once

#include "catalog/records.h"

namespace cdc::flow {

// Once the records no longer tie the two. With the checkpoint of a flow whose target stays, changes that it lacks are
// kept.
void release_capture(int32 id, std::optional<Version> checkpoint, bool after_drop_table);

} // namespace cdc::flow
