// Keeps the captures that a flow reads in step with the tables of its view.
#pragma once

#include "source/source.h"

namespace cdc::flow {

// As the flow's owner, with the flow locked. Does nothing for another source than a view.
void follow_view_tables(Flow &flow, const source::Source &source);

} // namespace cdc::flow
