#include "model/route.h"

#include "model/offer.h"

namespace cdc {
namespace {

bool is_same(pg::Type a, pg::Type b)
{
    return a.oid == b.oid && a.typmod == b.typmod;
}

Vec<Hop> noted_hops(const Flow &flow, const FlowColumn &column)
{
    Vec<Hop> hops;
    pg::Type type = type_of(column);
    for (const Retyping &retyping : flow.retypings) {
        if (retyping.id != column.id || !OidIsValid(retyping.type))
            continue;
        const pg::Type next = pg::holding_type(type, {retyping.type, retyping.typmod, get_typcollation(retyping.type)});
        if (!is_same(std::exchange(type, next), next))
            hops.push({next, retyping.settings});
    }
    return hops;
}

// A view's column most likely changed along with one of its tables'.
pg::CastSettings settings_of_tables(const Flow &flow, pg::Type wanted)
{
    pg::CastSettings settings;
    for (const Retyping &retyping : flow.retypings) {
        if (retyping.id == ColumnId{} && retyping.type == wanted.oid)
            settings = retyping.settings;
    }
    return settings;
}

} // namespace

pg::Type type_of(const FlowColumn &column)
{
    return {column.type, column.typmod, get_typcollation(column.type)};
}

pg::Type holding_type_after(const Flow &flow, const FlowColumn &column, pg::Type source)
{
    const Vec<Hop> hops = noted_hops(flow, column);
    return pg::holding_type(hops.empty() ? type_of(column) : hops.back().to, source);
}

Vec<Hop> route_to(const Flow &flow, const FlowColumn &column, pg::Type wanted)
{
    Vec<Hop> hops = noted_hops(flow, column);
    // Taking a migration back is the way out for a flow that could not follow it.
    if (column.is_essential() && is_same(type_of(column), wanted) && !pg::is_date_or_time(wanted.oid))
        hops.clear();

    if (!hops.empty() && is_same(hops.back().to, wanted))
        hops.back().to = wanted;
    else if (!hops.empty() || !is_same(type_of(column), wanted) || changes_collation(column, wanted))
        hops.push({wanted, settings_of_tables(flow, wanted)});
    return hops;
}

bool is_assignable(const Flow &flow, const FlowColumn &column, pg::Type wanted)
{
    Oid type = column.type;
    for (const Hop &hop : route_to(flow, column, wanted)) {
        if (!pg::can_assign(std::exchange(type, hop.to.oid), hop.to.oid))
            return false;
    }
    return true;
}

bool was_recomputed(const Flow &flow, const FlowColumn &column)
{
    return flow.retypings.find(
               [&](const Retyping &retyping) { return retyping.id == column.id && retyping.recomputed; }) != nullptr;
}

bool was_seen_to_become(const Flow &flow, const FlowColumn &column, pg::Type type)
{
    return flow.retypings.find([&](const Retyping &retyping) {
        return retyping.id == column.id && is_same({retyping.type, retyping.typmod}, type);
    }) != nullptr;
}

} // namespace cdc
