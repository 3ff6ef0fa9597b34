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
        Sql sql;
        Separator comma;
        CastSettings settings;
        sql << "ALTER TABLE " << Table{conversions[first].table} << " ";
        for (int i = first; i < conversions.size(); i++) {
            if (done[i] || conversions[i].table != conversions[first].table ||
                !agree(settings, conversions[i].settings))
                continue;
            done[i] = true;
            settings = settings.empty() ? conversions[i].settings : settings;
            append_step(sql << comma(), conversions[i]);
        }
        with_cast_settings(settings, [&] { execute_ddl(sql); });
    }
}

bool has_dependents(Oid table, const char *column)
{
    Sql sql;
    sql << "SELECT ''::text FROM pg_attribute a JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = "
           "('pg_class'::regclass, a.attrelid, a.attnum) WHERE a.attrelid = ANY ($1) AND a.attname = $2 AND "
           "(d.classid::regclass::text IN ('pg_rewrite', 'pg_trigger', 'pg_policy', 'pg_proc', 'pg_publication_rel') "
           // A generated column, a partition key and a foreign key.
           "OR (d.classid::regclass::text IN ('pg_class', 'pg_attrdef', 'pg_constraint') AND d.deptype = 'n' AND NOT "
           "EXISTS (SELECT FROM pg_constraint WHERE d.classid = tableoid AND oid = d.objid AND contype <> 'f')) "
           "OR (d.classid = 'pg_class'::regclass AND d.objid = a.attrelid)) "
           "UNION ALL SELECT '' FROM pg_partitioned_table p JOIN pg_attribute a ON a.attrelid = p.partrelid AND "
           "a.attnum = ANY (p.partattrs) WHERE a.attrelid = ANY ($1) AND a.attname = $2 LIMIT 1";
    Vec<Datum> tables;
    for (const Oid heir : oids_of(find_all_inheritors(table, NoLock, nullptr)))
        tables.push(ObjectIdGetDatum(heir));
    const ArrayType *array = construct_array(tables.begin(), tables.size(), OIDOID, sizeof(Oid), true, TYPALIGN_INT);
    return !query_texts(sql, {{OIDARRAYOID, PointerGetDatum(array)}, {TEXTOID, CStringGetTextDatum(column)}}).empty();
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
