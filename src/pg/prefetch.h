// Hints of what will be read soon. Where a batch's pages are in memory, most of its time is spent waiting for them to
// reach the processor.
#pragma once

#include "pg/server.h"

namespace cdc::pg {

// Starts reading the page from disk, or returns the buffer in which it lies at this moment.
Buffer prefetch_page(Relation relation, BlockNumber page);

// These bring bytes into the processor's cache. The buffer need not be pinned, or even have that page any more.
void warm_page_header(Buffer buffer);
void warm_page(Buffer buffer);
void warm_heap_row(Buffer buffer, OffsetNumber row);

} // namespace cdc::pg
