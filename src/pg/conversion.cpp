#include "pg/conversion.h"

#include "pg/ddl.h"
#include "pg/session.h"

namespace cdc::pg {
namespace {

bool agree(CastSettings a, CastSettings b)
{
    return a.empty() || b.empty() || std::equal(a.begin(), a.end(), b.begin(), b.end(), same_text);
}

void append_step(Sql &sql, const Conversion &conversion)
{
    const Oid from = required_column(conversion.table, conversion.column).type.oid;
    sql << "ALTER COLUMN " << Ident{conversion.column} << " TYPE " << Declared{conversion.type};
    // With its length, the cast would cut a text where the assignment refuses it.
    if (!can_assign(from, conversion.type.oid))
        sql << " USING " << converted_sql(quote_identifier(conversion.column), from, {conversion.type.oid});
}

// The test for a value that does not come back from the other type as it was.
const char *loss_test(const char *value, Type from, Type to)
{
    const char *converted = converted_sql(value, from.oid, to);
    Sql test;
    if (!OidIsValid(less_than_operator(from.oid)))
        test << converted << " IS NULL";
    else if (has_cast(to.oid, from.oid))
        test << "NOT " << converted_sql(converted, to.oid, from) << Operator{from.oid, BTEqualStrategyNumber} << value;
    else
        return "true";
    return test.text();
}

// `test` sees the column, or its like in a partition, as a, what depends on it as d, and a constraint among those as c.
bool has_dependent(Oid table, const char *column, const char *test)
{
    Sql sql;
    sql << "SELECT ''::text FROM pg_attribute a LEFT JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = "
           "('pg_class'::regclass, a.attrelid, a.attnum) LEFT JOIN pg_constraint c ON (c.tableoid, c.oid) = "
           "(d.classid, d.objid) WHERE a.attrelid = ANY ($1) AND a.attname = $2 AND ("
        << test << ") LIMIT 1";
    Vec<Datum> tables;
    for (const Oid heir : oids_of(find_all_inheritors(table, NoLock, nullptr)))
        tables.push(ObjectIdGetDatum(heir));
    const ArrayType *array = construct_array(tables.begin(), tables.size(), OIDOID, sizeof(Oid), true, TYPALIGN_INT);
    return !query_texts(sql, {{OIDARRAYOID, PointerGetDatum(array)}, {TEXTOID, CStringGetTextDatum(column)}}).empty();
}

// The zone, if AT TIME ZONE can make the conversion under any settings. Otherwise null.
const char *zone_of(const Conversion &conversion)
{
    const Oid from = required_column(conversion.table, conversion.column).type.oid;
    const char *zone = conversion.settings.empty() ? nullptr : conversion.settings[0];
    return adds_or_drops_zone(from, conversion.type.oid) && is_zone_name(zone) ? zone : nullptr;
}

} // namespace

const char *converted_sql(const char *expression, Oid from, Type to)
{
    Sql sql;
    sql << "(" << expression << (has_cast(from, to.oid) ? "::" : "::pg_catalog.text::") << to;
    if (OidIsValid(to.collation))
        sql << " COLLATE " << collation_name(to.collation);
    return (sql << ")").text();
}

void convert_columns(Span<Conversion> conversions)
{
    bool *done = make_array<bool>(conversions.size());
    for (int first = 0; first < conversions.size(); first++) {
        if (done[first])
            continue;
        const auto is_open = [&](int i) { return !done[i] && conversions[i].table == conversions[first].table; };
        CastSettings settings;
        for (const bool may_name_zone : {false, true}) {
            for (int i = first; i < conversions.size() && settings.empty(); i++) {
                if (is_open(i) && (may_name_zone || zone_of(conversions[i]) == nullptr))
                    settings = conversions[i].settings;
            }
        }

        Sql sql;
        Separator comma;
        sql << "ALTER TABLE " << Table{conversions[first].table} << " ";
        for (int i = first; i < conversions.size(); i++) {
            const Conversion &conversion = conversions[i];
            if (!is_open(i) || !(agree(settings, conversion.settings) || zone_of(conversion) != nullptr))
                continue;
            done[i] = true;
            append_step(sql << comma(), conversion);
            if (!agree(settings, conversion.settings))
                sql << " USING " << Ident{conversion.column} << " AT TIME ZONE " << Literal{zone_of(conversion)};
        }
        with_cast_settings(settings, [&] { execute_ddl(sql); });
    }
}

bool has_dependents(Oid table, const char *column)
{
    return has_dependent(
        table, column,
        "d.classid::regclass::text IN ('pg_rewrite', 'pg_trigger', 'pg_policy', 'pg_proc', 'pg_publication_rel') "
        // A generated column, or a foreign key.
        "OR (d.deptype = 'n' AND d.classid <> 'pg_constraint'::regclass) OR c.contype = 'f' "
        "OR (d.classid = 'pg_class'::regclass AND d.objid = a.attrelid) "
        "OR EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = a.attrelid AND a.attnum = ANY (partattrs))");
}

bool is_unhindered(const Conversion &conversion)
{
    const char *test = psprintf(
        "c.contype IN ('c', 'x') OR EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE "
        "indrelid = a.attrelid AND (d.classid, d.objid) = (i.tableoid, i.oid) AND (indexprs IS NOT NULL OR indpred IS "
        "NOT NULL OR relam <> %u OR %s OR NOT (SELECT bool_and(opcdefault) FROM pg_opclass WHERE oid = ANY "
        "(indclass))))",
        BTREE_AM_OID, OidIsValid(less_than_operator(conversion.type.oid)) ? "false" : "true");
    return !has_dependents(conversion.table, conversion.column) &&
           !has_dependent(conversion.table, conversion.column, test);
}

bool is_exact(const Conversion &conversion)
{
    const Type from = required_column(conversion.table, conversion.column).type;
    if (keeps_all_values(from, conversion.type))
        return true;

    const char *value = psprintf("t.%s", quote_identifier(conversion.column));
    Sql sql;
    sql << "SELECT 1 FROM " << Table{conversion.table} << " t WHERE " << value << " IS DISTINCT FROM NULL AND "
        << loss_test(value, from, conversion.type) << " LIMIT 1";
    bool exact = false;
    attempt([&] {
        with_cast_settings(conversion.settings, [&] {
            // An error is better than rows that go unseen.
            set_locally("row_security", "off");
            with_latest_snapshot([&](Snapshot) { exact = !query_value(sql); });
        });
    });
    return exact;
}

} // namespace cdc::pg
