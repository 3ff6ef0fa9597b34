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

// Has current rows get the column's values when the flow reaches the version.
void plan_takeover(const Flow &flow, FlowColumn &column, Version version, EarlierRole earlier_role);
// For a column whose values the target has not had.
EarlierRole role_while_unheld(const SourceKind &kind, const FlowColumn &column);

} // namespace cdc::target
