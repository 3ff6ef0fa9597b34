// Converts the values that a flow has stored. It runs as the flow's owner, under its lock.
#pragma once

#include "model/offer.h"
#include "model/route.h"

namespace cdc::target {

struct Route {
    FlowColumn *column;
    Span<Hop> hops;
};

// Each table is rewritten once for all the columns, unless one of them has several hops. `give_up` gets a column whose
// values cannot stay, and must leave it with no copies. For an essential column that is an error.
void convert_columns(Flow &flow, const Offer &offer, Span<Route> routes,
                     Callback<void(FlowColumn &, const Hop &)> give_up);

// Converts to text the columns that use a type which is about to be dropped.
void release_types(Flow &flow, Callback<bool(Oid table, const char *column)> uses_it);

} // namespace cdc::target
