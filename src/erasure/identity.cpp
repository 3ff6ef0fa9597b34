#include "erasure/identity.h"

namespace cdc::erasure {
namespace {

// Adds the criterion's values if its columns are these very keys.
bool take_keys(const Criterion &criterion, Names keys, ValueSet &into)
{
    Vec<int> positions;
    for (const char *key : keys) {
        const int position =
            criterion.columns.index_if([&](Names names) { return names.size() == 1 && same_text(names[0], key); });
        if (position == criterion.columns.size())
            return false;
        positions.push(position);
    }
    if (keys.size() != criterion.columns.size())
        return false;
    for_each_converted(*criterion.values, positions, into.types(), [&](Span<Datum> key) { into.add(key.begin()); });
    return true;
}

// A key may have a column of the subject's, such as the kind of an address, and yet pass from one such row to another.
bool is_joined_to(Names keys, const Subject &subject)
{
    const auto is_key = [&](const char *name) { return has_name(keys, name); };
    const auto is_among_keys = [&](const Criterion &criterion) { return covers(keys, criterion.columns); };
    return keys.find([&](const char *name) { return subject.owns(name); }) == nullptr ||
           (subject.foreign.find(is_key) != nullptr && subject.criteria.find(is_among_keys) == nullptr &&
            !subject.is_identified_by(keys));
}

// Each flow has a time zone of its own.
const char *same_in_any_zone(Datum value, Oid type)
{
    bool has_zone = false;
    pg::for_each_type_within(type, [&](Oid part) { has_zone = has_zone || part == TIMESTAMPTZOID; });
    if (!has_zone)
        return pg::to_text(value, type);
    Oid send = InvalidOid;
    bool is_varlena = false;
    getTypeBinaryOutputInfo(type, &send, &is_varlena);
    return pg::to_text(PointerGetDatum(OidSendFunctionCall(send, value)), BYTEAOID);
}

} // namespace

Identity::Identity(Span<pg::Column> keys, const Subject &subject)
    : names_(pg::names_of(keys)), is_joined_(is_joined_to(names_, subject)), replaces_(subject.replaces),
      shown_(make<ValueSet>(Vec<pg::Type>{{TEXTOID, -1, C_COLLATION_OID}}))
{
    Vec<Names> columns;
    Vec<pg::Type> types;
    for (const pg::Column &key : keys) {
        columns.push(Vec<const char *>{key.name});
        types.push({key.type.oid, -1, key.type.collation});
    }
    criterion_ = {columns, make<ValueSet>(types)};
    shown_keys_ = make<ValueSet>(types);
    for (const Criterion &criterion : keys.empty() ? Span<Criterion>() : subject.criteria) {
        const bool is_lost = criterion.columns.find([](Names names) { return names.empty(); }) != nullptr;
        if (!is_lost && !take_keys(criterion, names_, *criterion_.values))
            is_complete_ = false;
    }
}

Datum Identity::describe(const Datum *key, const Cell &cell, NullableDatum value) const
{
    pg::Sql description;
    for (int i = 0; key != nullptr && i < names_.size(); i++)
        description << pg::Literal{same_in_any_zone(key[i], criterion_.values->types()[i].oid)};
    description << pg::Ident{cell.meaning};
    if (!value.isnull)
        description << pg::Literal{same_in_any_zone(value.value, cell.type.oid)};
    return CStringGetTextDatum(description.text());
}

Criterion Identity::whole_keys() const
{
    if (!is_joined_)
        return criterion_;
    const Criterion gone{criterion_.columns, make<ValueSet>(criterion_.values->types())};
    for (const Datum *key : criterion_.values->rows()) {
        if (!replaces_ && !is_shown(key))
            gone.values->add(key);
    }
    return gone;
}

void Identity::note_shown(const Datum *key) const
{
    if (key != nullptr && !names_.empty())
        shown_keys_->add(key);
}

void Identity::note_shown(const Datum *key, const Cell &cell, NullableDatum value) const
{
    const Datum description = describe(key, cell, value);
    shown_->add(&description);
}

bool Identity::is_shown(const Datum *key, const Cell &cell, NullableDatum value) const
{
    if (shown_->rows().empty())
        return false;
    const Datum description = describe(key, cell, value);
    return shown_->contains(&description);
}

Collector key_collector(Span<Cell> cells, Span<Identity *> identities)
{
    Vec<Criterion> wanted;
    for (const Identity *identity : identities) {
        if (!identity->is_complete())
            wanted.push(identity->criterion());
    }
    return {cells, wanted};
}

void collect_keys(const Store &store, const Subject &subject, Span<Identity *> identities)
{
    if (const Collector keys = key_collector(store.cells, identities); keys.is_needed())
        Matcher(store.cells, subject.criteria).scan(store, {}, [&](TupleTableSlot *row) { keys.add(row); });
}

} // namespace cdc::erasure
