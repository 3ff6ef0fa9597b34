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

} // namespace cdc::target
