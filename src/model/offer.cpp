#include "model/offer.h"

#include "pg/sql.h"

namespace cdc {
namespace {

// Null for the type's own.
const char *recorded_collation(pg::Type type)
{
    return type.collation == get_typcollation(type.oid) ? nullptr : pg::collation_name(type.collation);
}

} // namespace

const char *Offer::initial_value_of(const Offered &offered) const
{
    if (kind->has_columns_of_capture() && offered.initial_value == nullptr)
        return nullptr;
    // The catalog's text may be out of date. The server's copy is not, but lasts only until a rewrite.
    const char *name = get_attname(table, static_cast<AttrNumber>(offered.position + 1), false);
    const char *kept = pg::stored_default(table, {name, offered.type});
    return kept != nullptr ? kept : offered.initial_value;
}

bool Offer::has_placeholder(const FlowColumn &column) const
{
    return column.takes_over_at && !column.is_essential() && !find(column.id)->reuses_name &&
           (column.earlier_role == EarlierRole::Unheld || column.earlier_role == EarlierRole::New);
}

void note_type(FlowColumn &column, pg::Type type)
{
    column.type = type.oid;
    column.typmod = type.typmod;
    column.collation_name = recorded_collation(type);
}

bool changes_collation(const FlowColumn &column, pg::Type to)
{
    return !same_text(column.collation_name, recorded_collation(to));
}

FlowColumn new_flow_column(const Flow &flow, const Offered &offered)
{
    FlowColumn column;
    column.flow_id = flow.options.id;
    column.id = offered.id;
    column.state = offered.state;
    column.source_name = column.followed_name = offered.name;
    column.successor = offered.successor;
    note_type(column, offered.type);
    return column;
}

Offer begin_offer(const SourceKind &kind, Oid table, const Flow &flow)
{
    Offer offer{&kind, table, {}};
    for (const FlowColumn &column : flow.columns) {
        if (column.is_set_aside())
            offer.columns.push({column.id, column.state, column.source_name, {}}).successor = column.successor;
    }
    return offer;
}

void stand_in_for(Offered &essential, Offered &successor, const Flow &flow)
{
    const Offered lost = std::exchange(essential, successor);
    essential.id = lost.id;
    const FlowColumn *known = flow.column(successor.id);
    successor = {successor.id, ColumnState::Retired, known != nullptr ? known->followed_name : successor.name, {}};
    successor.successor = lost.id;
}

const Offered *Offer::find(ColumnId id) const
{
    return columns.find([&](const Offered &offered) { return offered.id == id; });
}

const Offered *Offer::live_heir_of(ColumnId id) const
{
    const Offered *heir = heir_among(columns, id);
    return heir != nullptr && heir->state == ColumnState::Live ? heir : nullptr;
}

Vec<Origin> Offer::origins_of(ColumnId id) const
{
    // A column that was born with the name has no values of its own from before.
    const Offered *column = find(id);
    const auto had_the_name = [&](const Offered &other) {
        return column->reuses_name && other.successor == column->id && other.id < column->id;
    };
    while (column != nullptr && columns.find(had_the_name) != nullptr)
        column = columns.find(had_the_name);

    Vec<Origin> origins;
    for (int i = 0; column != nullptr && i < columns.size(); i++) {
        origins.append(column->earlier);
        if (column->successor && column->position >= 0)
            origins.push({column->type, column->position, column->lost_after});
        column = column->successor ? find(*column->successor) : nullptr;
    }
    return origins;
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

Version Offer::last_succession() const
{
    Version last = 0;
    for (const Offered &offered : columns) {
        if (offered.successor && offered.lost_after != PG_INT64_MAX)
            last = std::max(last, offered.lost_after);
    }
    return last;
}

pg::Type Offer::instant_type(const Flow &flow) const
{
    const Vec<FlowColumn *> sequence = flow.in_role(&FlowColumn::sequence_position);
    return sequence.empty() ? pg::plain_type(TIMESTAMPTZOID) : find(sequence[0]->id)->type;
}

} // namespace cdc
