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

constexpr const char *way_out =
    "Give the source's column its old type again. Or call cdc_scd.drop_flow(), which keeps the target and says where "
    "the waiting changes are.";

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
    Vec<const char *> found;
    MemoryContext caller = CurrentMemoryContext;
    pg::with_cast_settings(settings, [&] {
        pg::with_latest_snapshot([&](Snapshot) {
            pg::query(sql, {}, [&](TupleTableSlot *row) {
                found.push(MemoryContextStrdup(caller, TextDatumGetCString(row->tts_values[0])));
                return false;
            });
        });
    });
    return found.empty() ? nullptr : found[0];
}

// Those of the column's values in pending changes that can still be had in the old type.
void append_pending_values(Sql &sql, const Flow &flow, const Offer &offer, const FlowColumn &column, const Hop &hop)
{
    const Offered &offered = *offer.find(column.id);
    const auto append = [&](int position, pg::Type type, Version through) {
        const char *name = quote_identifier(get_attname(offer.table, static_cast<AttrNumber>(position + 1), false));
        sql << " UNION ALL SELECT 0, " << pg::converted_sql(name, type.oid, {column.type, -1}) << " FROM "
            << Table{offer.table} << " WHERE _commit_version > " << flow.checkpoint().applied()
            << " AND _commit_version <= " << through;
    };
    for (const Origin &origin : offered.earlier) {
        if (origin.type.oid == column.type && !OidIsValid(origin.type.collation))
            append(origin.position, origin.type, origin.through);
    }
    if (offer.kind->has_columns_of_capture() && offered.earlier.empty() && hop.version > 0 &&
        hop.to.oid == offered.type.oid && !OidIsValid(get_typcollation(column.type)) &&
        pg::has_cast(hop.to.oid, column.type))
        append(offered.position, offered.type, hop.version);
}

} // namespace

bool may_compare_differently(const FlowColumn &column, pg::Type to)
{
    FlowColumn converted = column;
    note_type(converted, to);
    return !pg::widens(type_of(column), to) || (to.oid != column.type && pg::is_user_defined(to.oid)) ||
           !same_text(converted.collation_name, column.collation_name);
}

void require_distinct_keys(const Flow &flow, Callback<const Hop *(const FlowColumn &)> hop_of)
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
    sql << ") s GROUP BY " << new_key.text() << " HAVING count(*) > 1";
    if (const char *keys = first_text(sql, settings))
        fail(ERRCODE_UNIQUE_VIOLATION, psprintf("keys %s would become one", keys), way_out);
}

void require_same_order(const Flow &flow, const Offer &offer, FlowColumn &column, const Hop &hop)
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
    int count = 0;
    for (const Holder &holder : holders_of(flow, column)) {
        if (holder.table == flow.options.staging)
            continue;
        sql << next() << "SELECT ";
        if (per_key)
            append_keys(sql, flow, holder.table);
        sql << (per_key ? ", " : "0 AS k0, ") << Ident{holder.column.name} << " AS old FROM " << Table{holder.table};
        count++;
    }
    if (count == 0)
        return;
    if (!per_key)
        append_pending_values(sql, flow, offer, column, hop);

    sql << ") s) s WINDOW w AS (PARTITION BY " << (per_key ? pg::name_list(groups) : "k0")
        << " ORDER BY old)) s WHERE old_before" << Operator{column.type, BTLessStrategyNumber} << "old AND new_before"
        << Operator{hop.to.oid, BTGreaterEqualStrategyNumber} << "new";
    if (const char *values = first_text(sql, hop.settings))
        fail(ERRCODE_DATA_EXCEPTION,
             psprintf("as %s, values %s would not keep their order", pg::type_name(hop.to), values), way_out);
}

} // namespace cdc::target
