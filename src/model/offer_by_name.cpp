#include "model/offer_by_name.h"

#include "model/route.h"

namespace cdc {
namespace {

// Negative if the column lost the name before its flow last looked, zero if it had it then, and positive if it took
// it since.
std::optional<int> when_named(const FlowColumn &column, const char *name)
{
    const auto place_of = [&](const char *wanted) {
        return same_text(column.source_name, wanted)
                   ? column.former_names.size()
                   : column.former_names.index_if([&](const char *former) { return same_text(former, wanted); });
    };
    if (!column.has_had_name(name))
        return std::nullopt;
    return std::clamp(place_of(name) - place_of(column.followed_name), -1, 1);
}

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
    void pass_on(const char *name, const pg::Column &taker) const;
    void succeed(Offered &old, Offered &heir, const pg::Column &column) const;
    Offered *offered_for(const pg::Column &column) const
    {
        return offer_.columns.find([&](const Offered &offered) { return offered.position == column.position(); });
    }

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
    const bool widened = pg::widens(type_of(known), recomputed ? column->type : type);
    if (!known.is_essential() && !widened && (recomputed || !is_assignable(flow_, known, type))) {
        offered.state = ColumnState::Dropped;
        retyped_.push(known.id);
        return;
    }
    bind(offered, known, *column);
    if (known.is_essential() && (recomputed || (!widened && !was_seen_to_become(flow_, known, column->type))))
        offered.replaced_at = 0;
}

// Several dropped columns may have had the name. It is the first of them whose roles the flow knows.
void Matching::pass_on(const char *name, const pg::Column &taker) const
{
    Offered *first = nullptr;
    for (Offered &offered : offer_.columns) {
        const bool was_dropped = offered.state == ColumnState::Dropped && !flow_.column(offered.id)->is_set_aside();
        const std::optional<int> when = was_dropped ? when_named(*flow_.column(offered.id), name) : std::nullopt;
        if (!when)
            continue;
        if (first == nullptr || when < when_named(*flow_.column(first->id), name))
            first = &offered;
        offered.state = ColumnState::Retired;
        offered.name = name;
    }
    if (first != nullptr)
        succeed(*first, *offered_for(taker), taker);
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
        if (offered_for(column) == nullptr)
            offer_.columns.push({ColumnId{++number}, ColumnState::Live, column.name, column.type, column.position()});
    }
    // A column may have taken a name, and been renamed again, before the present one took it.
    for (const pg::Column &column : source_) {
        const FlowColumn *known = flow_.column(offered_for(column)->id);
        for (const char *name : known != nullptr ? known->former_names : Span<const char *>()) {
            if (when_named(*known, name) > 0)
                pass_on(name, column);
        }
    }
    for (const pg::Column &column : source_)
        pass_on(column.name, column);
    return std::move(offer_);
}

} // namespace

Offer offer_by_name(const SourceKind &kind, const Flow &flow)
{
    return Matching(kind, flow).match();
}

} // namespace cdc
