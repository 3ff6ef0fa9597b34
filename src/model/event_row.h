// Events as rows, for sorting or storing them.
#pragma once

#include "model/layout.h"
#include "scd/ports.h"

namespace cdc {

// An event's columns, its operation, and what it omits or its cause in a flow that has either.
Vec<pg::Type> event_row_types(const Layout &layout);

// Into a row that starts with those columns, all NULL. The event's sequence may be empty.
void put_event(const Layout &layout, const scd::Event &event, TupleTableSlot *row);

// It points into the row.
scd::Event event_in(const Layout &layout, TupleTableSlot *row);

} // namespace cdc
