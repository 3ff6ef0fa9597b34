// Removes changes that are past their retention and that every flow has applied.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

struct Purged {
    int64 rows = 0;
    bool more = false;
};

// Whether a change is past the retention.
bool has_expired(const Capture &capture, TimestampTz committed, TimestampTz now);

// Stops at the first transaction boundary after `limit` rows. Does nothing while another purge or a new flow is at
// work.
Purged purge(const Capture &capture, int64 limit);

} // namespace cdc::capture
