// How a flow's columns line up in its events and its target.
#pragma once

#include "model/cells.h"
#include "model/offer.h"
#include "model/shape.h"

namespace cdc {

struct Layout {
    // The flow must have followed the offer. For changes that end at `through`, columns lost later are still live.
    Layout(const Flow &flow, const Offer &offer, Version through = PG_INT64_MAX);
    Layout(const Layout &) = delete;
    Layout &operator=(const Layout &) = delete;

    const Flow &flow;
    const Offer &offer;
    // An event has the held columns, keys among them, and then the sequence.
    Vec<FlowColumn *> held;
    // Empty if events are sequenced by commit or snapshot time.
    Vec<FlowColumn *> sequence;
    Vec<pg::Type> types;
    // Positions among the held columns.
    Vec<int> keys;
    Shape shape;
    scd::Rules rules;
    std::optional<Datum> open_end;

    int width() const { return held.size(); }
    pg::Type instant_type() const { return types[width()]; }
    // The target's keys, and for type 2 the start of a version.
    Vec<const char *> target_order() const;

    int compare_keys(scd::Cells &cells, scd::Row a, scd::Row b) const;
    // Such as (id, region)=(7, EU).
    const char *describe_key(scd::Row values) const;
};

} // namespace cdc
