// keep_history: removing the versions that ended long ago. These run as the flow's owner, under its lock.
#pragma once

#include "model/layout.h"

namespace cdc::target {

// What finding them needs. It does nothing for a flow that keeps all versions.
void index_for_expiry(const Flow &flow);
// Removes up to `limit` of those that ended before the cut-off, oldest first, with their memos. Returns how many.
int64 remove_versions(const Layout &layout, Datum cut_off, int64 limit);

} // namespace cdc::target
