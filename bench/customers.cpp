#include "customers.h"

#include <numeric>
#include <stdexcept>

namespace bench {

std::string each_value(const std::string &pattern)
{
    std::string list;
    for (const char *column : {"name", "email", "city", "address", "tier", "balance", "updated_at"})
        list += (list.empty() ? "" : ", ") + fill(pattern, {{"c", column}});
    return list;
}

std::string generate_customers(long count)
{
    // In the select list, generate_series streams its rows instead of storing them.
    return fill(R"(
        SELECT id, 'Customer number ' || id AS name, 'customer.' || id || '@mail.example.com' AS email,
               'City ' || id % 1000 AS city,
               id % 997 || ' Long Meadow Road, Building C, Second Floor, North District' AS address,
               (id % 5)::int AS tier, (id % 100000)::numeric(12, 2) AS balance,
               timestamptz '2020-01-01' AS updated_at
        FROM (SELECT generate_series(1::bigint, {count}) AS id) AS ids)",
                {{"count", std::to_string(count)}});
}

void create_feed(Database &db, const std::string &table, long rows)
{
    db.run(fill(R"(
        CREATE TABLE {table} (id bigint NOT NULL, name text, email text, city text, address text, tier integer,
                              balance numeric(12, 2), updated_at timestamptz);
        INSERT INTO {table} {rows})",
                {{"table", table}, {"rows", generate_customers(rows)}}));
    if (rows > 0)
        db.run("VACUUM ANALYZE " + table);
}

void create_customers(Database &db, const std::string &table, long rows)
{
    create_feed(db, table, rows);
    db.run("ALTER TABLE " + table + " ADD PRIMARY KEY (id)");
}

std::string digest(Database &db, const std::string &from)
{
    return db.value(fill("SELECT count(*) || ' rows, hash ' || coalesce(sum(hash_record(ROW({columns}))), 0) FROM ",
                         {{"columns", customer_columns}}) +
                    from);
}

void expect_same_customers(Database &db, const std::string &from, const std::string &reference)
{
    std::string found = digest(db, from);
    std::string expected = digest(db, reference);
    if (found != expected)
        throw std::runtime_error("wrong result: " + from + " has " + found + ", but " + reference + " " + expected);
}

// Steps of the golden ratio spread any number of keys evenly.
KeyDealer::KeyDealer(long keys) : keys(keys), stride(static_cast<long>(keys * 0.6180339887))
{
    while (std::gcd(stride, keys) != 1)
        stride++;
}

std::vector<std::string> KeyDealer::deal(long count)
{
    std::vector<std::string> dealt(count);
    for (std::string &key : dealt) {
        position = (position + stride) % keys;
        key = std::to_string(position + 1);
    }
    return dealt;
}

void KeyDealer::pick(Database &db, long count)
{
    std::string list;
    for (const std::string &key : deal(count))
        list += (list.empty() ? "" : ",") + key;
    db.run("CREATE TABLE IF NOT EXISTS picked (id bigint); TRUNCATE picked;"
           "INSERT INTO picked SELECT unnest('{" +
           list + "}'::bigint[]); ANALYZE picked");
}

void KeyDealer::change(Database &db, const std::string &table, long count)
{
    pick(db, count);
    // A nested loop keeps the changes in the dealt order, so that nobody is handed sorted keys.
    db.run(fill(R"(
        SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off;
        UPDATE {table} t SET {change} FROM picked p WHERE t.id = p.id)",
                {{"table", table}, {"change", customer_change}}));
}

long KeyDealer::change_tracked(Database &db, long count)
{
    long before = db.number("SELECT coalesce(max(_commit_version), 0) FROM customers_changes");
    change(db, "customers", count);
    // Otherwise the first reader of the round would set the hint bits for the rest.
    db.run("SELECT count(_change_type) FROM customers_changes WHERE _commit_version > " + std::to_string(before));
    return before;
}

} // namespace bench
