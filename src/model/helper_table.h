// Creating the tables that some flows keep beside their target, as the flow's owner.
#pragma once

#include "model/flow.h"

namespace cdc {

// <target>_<suffix>. What such a table holds means nothing to a new flow, so one that was left behind makes way. If
// something depends on it, it stays, and the new one gets another name.
Oid create_helper_table(const Flow &flow, const char *suffix, const Vec<pg::Column> &columns, const char *comment);

// The same for a table whose rows are the user's to delete: one that was left behind is taken over with them. `finish`
// gets only a new table.
Oid provide_kept_table(const Flow &flow, const char *suffix, const Vec<pg::Column> &columns, const char *comment,
                       Callback<void(Oid)> finish);

// A publication of all tables forbids deleting from a table that has neither this nor a primary key.
void identify_rows_by_all_columns(Oid table);

// Fails if the table was dropped. Takes no lock. `what` is a phrase that "flow" can follow.
void require_helper_table(const Flow &flow, Oid table, const char *what);

} // namespace cdc
