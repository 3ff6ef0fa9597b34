// All that an erasure must reach, locked.
#pragma once

#include "erasure/reached_flow.h"

namespace cdc::erasure {

struct Reach {
    Vec<ReachedFlow *> flows;
    Vec<Capture> captures;
    // For a view: those through which its flows read it, as far as the caller owns them.
    Vec<Capture> behind;
};

// Fails unless the caller owns it all. Until the transaction ends, it keeps batches, purges and new flows away. The
// application goes on writing.
Reach lock_reach(Oid relation);

} // namespace cdc::erasure
