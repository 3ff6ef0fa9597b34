// Brings a flow's tables in line with the columns that its source offers now.
#pragma once

#include "model/offer.h"

namespace cdc::target {

bool must_follow(const Flow &flow, const Offer &offer);
// Whether following needs DDL. A dropped column, or a change to one that the target does not hold, needs none.
bool alters_tables(const Flow &flow, const Offer &offer);
// As the flow's owner, under its lock. Fails, naming the column, if the flow cannot go on. Afterwards the offer is out
// of date.
void follow_schema(Flow &flow, const Offer &offer);
// Columns that the target is to hold from now on, and those that it is not.
struct Choice {
    Vec<ColumnId> to_hold;
    Vec<ColumnId> to_release;
};
// As follow_schema, with that change too. The next batch fills in current rows.
void change_held_columns(Flow &flow, const Offer &offer, const Choice &choice);

} // namespace cdc::target
