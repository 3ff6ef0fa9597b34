// A flow's target table. These run as the flow's owner.
#pragma once

#include "model/layout.h"
#include "pg/names.h"

namespace cdc::target {

// The columns that a stream's target begins with.
Vec<pg::Column> stream_columns();
// Whether the name is that of a column that the flow adds to its target.
bool is_added_column(const Flow &flow, const char *name);

// Creates the target with no index, or checks that an existing table can serve. Returns whether it created it.
bool create_or_adopt(Flow &flow, const Offer &offer, pg::TableName name);
// For a target that create_or_adopt created.
void add_keys(const Flow &flow, const Offer &offer);
// Creates the index that a batch needs, if the target's owner has not provided it or has dropped it.
void ensure_index(const Layout &layout);
// Fails unless the table's column can hold values of the type unchanged.
void require_to_fit(Oid table, const pg::Column &existing, pg::Type wanted);
bool fits(pg::Type existing, pg::Type wanted);

// A flow that runs for a caller with more rights than its owner may leave no trigger for the commit to fire.
void check_constraints_at_once(Oid target);

} // namespace cdc::target
