#include "model/offer_by_name.h"

#include "model/route.h"

namespace cdc {
namespace {

class Matching {
public:
    Matching(const SourceKind &kind, const Flow &flow)
        : flow_(flow), source_(pg::columns_of(flow.source())), offer_(begin_offer(kind, flow.source(), flow))
    {
    }

    Offer match();

private:
    void keep(const FlowColumn &known);
    void bind(Offered &offered, const FlowColumn &known, const pg::Column &column) const;
    Offered *predecessor_for(const char *name) const;
    void succeed(Offered &old, Offered &heir, const pg::Column &column) const;

    const Flow &flow_;
    Vec<pg::Column> source_;
    Offer offer_;
    // Those that the source still has, with values that the stored ones cannot be converted to.
    Vec<ColumnId> retyped_;
};

void Matching::bind(Offered &offered, const FlowColumn &known, const pg::Column &column) const
{
    offered.type = holding_type_after(flow_, known, column.type);
    offered.position = column.position();
}

void Matching::keep(const FlowColumn &known)
{
    Offered &offered = offer_.columns.push({known.id, known.state, known.source_name, {}});
    offered.successor = known.successor;
    const pg::Column *column = known.live() ? pg::named(source_, known.source_name) : nullptr;
    if (column == nullptr) {
        offered.state = known.live() ? ColumnState::Dropped : known.state;
        return;
    }

    const pg::Type type = holding_type_after(flow_, known, column->type);
    const bool recomputed = was_recomputed(flow_, known);
    const bool widened = pg::widens(type_of(known), type);
    if (!known.is_essential() && !widened && (recomputed || !is_assignable(flow_, known, type))) {
        offered.state = ColumnState::Dropped;
        retyped_.push(known.id);
        return;
    }
    bind(offered, known, *column);
    if (known.is_essential() && (recomputed || (!widened && !was_seen_to_become(flow_, known, column->type))))
        offered.replaced_at = 0;
}

// Several may have had the name since the flow last looked. It knows the roles of the one that had it then.
Offered *Matching::predecessor_for(const char *name) const
{
    Offered *found = nullptr;
    for (Offered &offered : offer_.columns) {
        if (offered.state != ColumnState::Dropped)
            continue;
        const FlowColumn &known = *flow_.column(offered.id);
        if ((same_text(offered.name, name) || has_name(known.former_names, name)) &&
            (found == nullptr || same_text(known.followed_name, name)))
            found = &offered;
    }
    return found;
}

void Matching::succeed(Offered &old, Offered &heir, const pg::Column &column) const
{
    const FlowColumn &known = *flow_.column(old.id);
    const FlowColumn *known_heir = flow_.column(heir.id);
    if (known.is_essential() && (known_heir == nullptr || !known_heir->is_essential())) {
        stand_in_for(old, heir, flow_);
        bind(old, known, column);
        old.replaced_at = 0;
        return;
    }
    old.state = ColumnState::Retired;
    old.name = column.name;
    old.successor = heir.id;
    if (!retyped_.contains(old.id))
        old.succeeded_at = 0;
}

Offer Matching::match()
{
    for (const FlowColumn &known : flow_.columns) {
        if (!known.is_set_aside())
            keep(known);
    }

    int32 number = flow_.last_column_number();
    for (const pg::Column &column : source_) {
        const auto is_it = [&](const Offered &offered) { return offered.position == column.position(); };
        if (offer_.columns.find(is_it) == nullptr)
            offer_.columns.push({ColumnId{++number}, ColumnState::Live, column.name, column.type, column.position()});
        if (Offered *old = predecessor_for(column.name))
            succeed(*old, *offer_.columns.find(is_it), column);
        for (Offered &offered : offer_.columns) {
            if (offered.state == ColumnState::Dropped && same_text(offered.name, column.name))
                offered.state = ColumnState::Retired;
        }
    }
    return std::move(offer_);
}

} // namespace

Offer offer_by_name(const SourceKind &kind, const Flow &flow)
{
    return Matching(kind, flow).match();
}

} // namespace cdc
