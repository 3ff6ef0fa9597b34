// What a flow does with a column that is new to it, or that has succeeded another. It alters no table.
#pragma once

#include "model/offer.h"

namespace cdc::target {

struct NewRoles {
    // Columns that the flow did not know.
    Vec<ColumnId> added;
    // Those that the target must get.
    Vec<ColumnId> to_hold;
    // Those that it has, and that have succeeded one which was left out.
    Vec<ColumnId> to_leave_out;
};

// Adds a record for each new column, and has each successor take its predecessor's roles.
NewRoles assign_roles(Flow &flow, const Offer &offer);

// For a retyped column whose stored values were retired: has current rows get the new ones from the source.
void plan_restart(const Flow &flow, const SourceKind &kind, FlowColumn &column);

// The same for one that the target has not held.
void plan_filling(const Flow &flow, FlowColumn &column);

// For a column whose state changes, keeps the former names by which a polled flow will find its next successor.
void pass_on_names(const Flow &flow, FlowColumn &old, const Offered &offered);
// Until a column that was renamed away is dropped, the one with its old name has none of its roles.
void warn_of_namesakes(const Flow &flow, const Offer &offer);

} // namespace cdc::target
