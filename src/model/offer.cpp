#include "model/offer.h"

#include "pg/sql.h"

namespace cdc {

const char *Offer::initial_value_of(const Offered &offered) const
{
    if (kind->has_columns_of_capture() && offered.initial_value == nullptr)
        return nullptr;
    // The catalog's text may be out of date. The server's copy is not, but lasts only until a rewrite.
    const char *name = get_attname(table, static_cast<AttrNumber>(offered.position + 1), false);
    const char *kept = pg::stored_default(table, {name, offered.type});
    return kept != nullptr ? kept : offered.initial_value;
}

void note_type(FlowColumn &column, pg::Type type)
{
    column.type = type.oid;
    column.typmod = type.typmod;
    column.collation_name = type.collation == get_typcollation(type.oid) ? nullptr : pg::collation_name(type.collation);
}

FlowColumn new_flow_column(const Flow &flow, const Offered &offered)
{
    FlowColumn column;
    column.flow_id = flow.options.id;
    column.id = offered.id;
    column.state = offered.state;
    column.source_name = column.followed_name = offered.name;
    note_type(column, offered.type);
    return column;
}

Offer offer_by_name(const SourceKind &kind, const Flow &flow)
{
    const Vec<pg::Column> source = pg::columns_of(flow.source());
    Offer offer{&kind, flow.source(), {}};
    for (const FlowColumn &known : flow.columns) {
        Offered &offered = offer.columns.push({});
        offered.id = known.id;
        offered.name = known.source_name;
        offered.state = known.state;
        const pg::Column *column = known.live() ? pg::named(source, known.source_name) : nullptr;
        if (column != nullptr && pg::widens({known.type, known.typmod}, column->type)) {
            offered.type = column->type;
            offered.position = column->position();
        } else if (known.live()) {
            offered.state = ColumnState::Dropped;
        }
    }

    for (const pg::Column &column : source) {
        Offered *same_name = offer.columns.find([&](const Offered &offered) {
            return offered.state == ColumnState::Dropped && same_text(offered.name, column.name);
        });
        if (same_name != nullptr)
            same_name->state = ColumnState::Retired;
        if (offer.columns.find([&](const Offered &offered) { return offered.position == column.position(); }))
            continue;

        Offered added{
            ColumnId{offer.columns.size() + 1}, ColumnState::Live, column.name, column.type, column.position(), {}, {}};
        if (same_name != nullptr)
            added.predecessor = same_name->id;
        offer.columns.push(added);
    }
    return offer;
}

const Offered *Offer::find(ColumnId id) const
{
    return columns.find([&](const Offered &offered) { return offered.id == id; });
}

const Offered *Offer::named(const char *name) const
{
    return columns.find(
        [&](const Offered &offered) { return offered.state == ColumnState::Live && same_text(offered.name, name); });
}

Vec<pg::Column> Offer::live() const
{
    Vec<pg::Column> found;
    for (const Offered &offered : columns) {
        if (offered.state == ColumnState::Live)
            found.push({offered.name, offered.type});
    }
    return found;
}

Version Offer::before_next_loss(Version after, Version through) const
{
    for (const Offered &offered : columns) {
        if (offered.lost_after > after)
            through = std::min(through, offered.lost_after);
    }
    return through;
}

pg::Type Offer::instant_type(const Flow &flow) const
{
    const Vec<FlowColumn *> sequence = flow.in_role(&FlowColumn::sequence_position);
    return sequence.empty() ? pg::plain_type(TIMESTAMPTZOID) : find(sequence[0]->id)->type;
}

} // namespace cdc
