// Checks a flow's arguments and turns them into its records.
#pragma once

#include "flow/arguments.h"
#include "model/offer.h"

namespace cdc::flow {

// Those that can be read without looking at the source.
FlowOptions read_plain_options(const FlowArguments &arguments);
// Gives each offered column its part: key, sequence, order, held.
void assign_columns(Flow &flow, const Offer &offer, const FlowArguments &arguments);
// open_end and initial_valid_from, which depend on the sequence's type.
void read_period_options(Flow &flow, const Offer &offer, const FlowArguments &arguments);

} // namespace cdc::flow
