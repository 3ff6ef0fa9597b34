// Keeps the names in a flow's tables in step with its source's, as columns are renamed, retired and succeeded. These
// run as the flow's owner, under its lock.
#pragma once

#include "model/offer.h"

namespace cdc::target {

// The name, or a numbered one if the flow uses it already in that table. Fails if a dimension's target has it for an
// added column, and the source's column is `live`.
const char *usable_name(const Flow &flow, Oid table, const char *name, bool live);

// Call these two while the columns still have their followed_name.
void follow_renames(const Flow &flow);
void retire_columns(const Flow &flow, const Offer &offer, Span<ColumnId> ids);

// The record of values that the flow has left behind under the column's name, or null.
FlowColumn *left_under_name_of(const Flow &flow, const FlowColumn &column);
// Frees that name.
void retire_left_behind(const Flow &flow, FlowColumn &left);

// After the checkpoint has moved: tells captures of the flow's tables which retired columns will get no more values.
void finish_retirements(const Flow &flow, const Offer &offer);
// After current rows have got the column's values.
void finish_takeover(const Flow &flow, FlowColumn &column);

} // namespace cdc::target
