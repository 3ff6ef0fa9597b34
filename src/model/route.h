// The conversions that take a flow's stored values from the type that it knows to the one that its source has now.
// They repeat those of the source, each under the settings of the session that made it.
#pragma once

#include "model/flow.h"
#include "pg/cast.h"

namespace cdc {

struct Hop {
    pg::Type to;
    pg::CastSettings settings{};
};

// With the default collation, as the flow's record names any other.
pg::Type type_of(const FlowColumn &column);

// The type that holds the column's old values, and those of a source whose column has this type.
pg::Type holding_type_after(const Flow &flow, const FlowColumn &column, pg::Type source);
// It ends at `wanted`, and is empty if the column has that type already.
Vec<Hop> route_to(const Flow &flow, const FlowColumn &column, pg::Type wanted);
// Whether each hop is one that ALTER TABLE makes without USING.
bool is_assignable(const Flow &flow, const FlowColumn &column, pg::Type wanted);

// What the event triggers saw of a polled source.
bool was_recomputed(const Flow &flow, const FlowColumn &column);
bool was_seen_to_become(const Flow &flow, const FlowColumn &column, pg::Type type);

} // namespace cdc
