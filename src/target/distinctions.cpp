#include "target/distinctions.h"

#include "pg/conversion.h"
#include "pg/session.h"
#include "pg/spi.h"
#include "target/copies.h"
#include "target/ledger.h"

namespace cdc::target {
namespace {

using pg::Ident;
using pg::Operator;
using pg::Sql;
using pg::Table;

// The keys in the target or the ledger, as k0, k1 and so on.
void append_keys(Sql &sql, const Flow &flow, Oid table)
{
    pg::Separator comma;
    for (const FlowColumn *key : flow.in_role(&FlowColumn::key_position))
        sql << comma() << Ident{table == flow.target() ? key->target_name : ledger_value_name(*key)} << " AS k"
            << *key->key_position;
}

const char *first_text(const Sql &sql, pg::CastSettings settings)
{
    std::optional<Datum> found;
    pg::with_cast_settings(settings,
                           [&] { pg::with_latest_snapshot([&](Snapshot) { found = pg::query_value(sql); }); });
    return found ? TextDatumGetCString(*found) : nullptr;
}

// SQL for a column's values in the changes that were pending when it was retyped, in the type that the flow knows.
struct Pending {
    const char *value = nullptr;
    Version through = PG_INT64_MAX;
};

Pending pending_values(const Flow &flow, const Offer &offer, const FlowColumn &column, pg::Type stored)
{
    const Offered &offered = *offer.find(column.id);
    Origin origin{offered.type, offered.position, PG_INT64_MAX};
    for (const Retyping &retyping : flow.retypings) {
        if (retyping.id == column.id)
            origin.through = std::min(origin.through, retyping.version);
    }
    if (const Origin *earlier =
            offered.earlier.find([&](const Origin &other) { return other.through > flow.checkpoint().applied(); }))
        origin = *earlier;

    const bool can_be_had =
        origin.type.oid == column.type ||
        (origin.through != PG_INT64_MAX && offered.earlier.empty() && pg::has_cast(origin.type.oid, column.type));
    if (!offer.kind->has_columns_of_capture() || !can_be_had)
        return {};
    const char *name = quote_identifier(get_attname(offer.table, static_cast<AttrNumber>(origin.position + 1), false));
    return {pg::converted_sql(name, origin.type.oid, {column.type, -1, stored.collation}), origin.through};
}

void append_pending_range(Sql &sql, const Flow &flow, const Offer &offer, Version through)
{
    sql << " FROM " << Table{offer.table} << " WHERE _commit_version > " << flow.checkpoint().applied()
        << " AND _commit_version <= " << through;
}

void append_pending_keys(Sql &sql, const Flow &flow, const Offer &offer)
{
    Sql values;
    pg::Separator comma;
    Version through = PG_INT64_MAX;
    for (const FlowColumn *key : flow.in_role(&FlowColumn::key_position)) {
        const Pending pending =
            pending_values(flow, offer, *key, pg::required_column(flow.target(), key->target_name).type);
        if (pending.value == nullptr)
            return;
        values << comma() << pending.value;
        through = std::min(through, pending.through);
    }
    append_pending_range(sql << " UNION SELECT " << values.text(), flow, offer, through);
}

} // namespace

bool may_compare_differently(const FlowColumn &column, pg::Type to)
{
    return !pg::widens(type_of(column), to) || (to.oid != column.type && pg::is_user_defined(to.oid)) ||
           changes_collation(column, to);
}

void require_distinct_keys(const Flow &flow, const Offer &offer, Callback<const Hop *(const FlowColumn &)> hop_of)
{
    Sql old_key;
    Sql new_key;
    pg::CastSettings settings;
    for (const FlowColumn *key : flow.in_role(&FlowColumn::key_position)) {
        const char *name = psprintf("k%d", *key->key_position);
        const Hop *hop = hop_of(*key);
        const char *comma = key->key_position > 0 ? ", " : "";
        old_key << comma << name;
        new_key << comma << (hop != nullptr ? pg::converted_sql(name, key->type, hop->to) : name);
        settings = hop != nullptr && settings.empty() ? hop->settings : settings;
    }

    Sql sql;
    sql << "SELECT min(ROW(" << old_key.text() << ")::text) || ' and ' || max(ROW(" << old_key.text()
        << ")::text) FROM (SELECT DISTINCT ";
    append_keys(sql, flow, flow.target());
    sql << " FROM " << Table{flow.target()};
    if (pg::exists(flow.options.ledger)) {
        append_keys(sql << " UNION SELECT ", flow, flow.options.ledger);
        sql << " FROM " << Table{flow.options.ledger};
    }
    append_pending_keys(sql, flow, offer);
    sql << ") s WHERE ROW(" << old_key.text() << ") IS NOT NULL GROUP BY " << new_key.text() << " HAVING count(*) > 1";
    if (const char *keys = first_text(sql, settings))
        fail(ERRCODE_UNIQUE_VIOLATION, psprintf("keys %s would become one", keys), old_type_hint);
}

void require_same_order(const Flow &flow, const Offer *offer, FlowColumn &column, const Hop &hop)
{
    // Where the clocks change, a few times of different keys may trade places, which does no harm.
    const bool per_key = pg::is_date_or_time(column.type) && pg::is_date_or_time(hop.to.oid);
    Sql sql;
    sql << "SELECT format('%s and %s', old_before, old) FROM (SELECT old, new, lag(old) OVER w AS old_before, "
           "lag(new) OVER w AS new_before FROM (SELECT *, "
        << pg::converted_sql("old", column.type, hop.to) << " AS new FROM (";

    pg::Separator next(" UNION ALL ");
    Vec<const char *> groups;
    for (const FlowColumn *key : per_key ? flow.in_role(&FlowColumn::key_position) : Vec<FlowColumn *>{})
        groups.push(psprintf("k%d", *key->key_position));
    std::optional<pg::Type> stored;
    for (const Holder &holder : holders_of(flow, column)) {
        if (holder.table == flow.options.staging || holder.table == flow.options.erased)
            continue;
        sql << next() << "SELECT ";
        if (per_key)
            append_keys(sql, flow, holder.table);
        sql << (per_key ? ", " : "0 AS k0, ") << Ident{holder.column.name} << " AS old FROM " << Table{holder.table};
        stored = holder.column.type;
    }
    if (!stored)
        return;
    if (const Pending pending =
            !per_key && offer != nullptr ? pending_values(flow, *offer, column, *stored) : Pending{};
        pending.value != nullptr)
        append_pending_range(sql << " UNION ALL SELECT 0, " << pending.value, flow, *offer, pending.through);

    sql << ") s) s WINDOW w AS (PARTITION BY " << (per_key ? pg::name_list(groups) : "k0")
        << " ORDER BY old)) s WHERE old_before" << Operator{column.type, BTLessStrategyNumber} << "old AND new_before"
        << Operator{hop.to.oid, BTGreaterEqualStrategyNumber} << "new";
    if (const char *values = first_text(sql, hop.settings))
        fail(ERRCODE_DATA_EXCEPTION,
             psprintf("as %s, values %s would not keep their order", pg::type_name(hop.to), values), old_type_hint);
}

} // namespace cdc::target
