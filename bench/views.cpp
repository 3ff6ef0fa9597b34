// Type 2 flows on views, beside a flow on one table that has the same columns.
//
// Each customer has an address and a city of its own, so no change serves several keys and every key costs three
// lookups.
#include "dimension.h"
#include "memory.h"
#include "sections.h"

#include <array>

namespace bench {
namespace {

const char create_tables[] = R"(
    DROP SCHEMA IF EXISTS shop CASCADE; CREATE SCHEMA shop; SET search_path = shop;
    CREATE TABLE city (id int PRIMARY KEY, name text, mark int);
    CREATE TABLE address (id int PRIMARY KEY, street text, city_id int, mark int);
    CREATE TABLE customer (id int PRIMARY KEY, name text, email text, address_id int, mark int);
    CREATE TABLE wide (id int PRIMARY KEY, name text, email text, street text, city text, mark int);
    CREATE INDEX ON address (city_id); CREATE INDEX ON customer (address_id);
    CREATE VIEW joined AS
        SELECT c.id, c.name, lower(c.email) AS email, a.street, y.name AS city, greatest(c.mark, a.mark, y.mark) AS mark
        FROM customer c JOIN address a ON a.id = c.address_id LEFT JOIN city y ON y.id = a.city_id;
    CREATE VIEW computed AS SELECT id, name, lower(email) AS email, street, city, mark FROM wide WHERE mark >= 0)";

const char add_rows[] = R"(
    INSERT INTO city SELECT n, 'City ' || n, 0 FROM generate_series({first}, {last}) n;
    INSERT INTO address SELECT n, n || ' Long Street', n, 0 FROM generate_series({first}, {last}) n;
    INSERT INTO customer SELECT n, 'Customer ' || n, 'C' || n || '@example.com', n, 0
        FROM generate_series({first}, {last}) n;
    INSERT INTO wide SELECT * FROM joined WHERE id >= {first})";

constexpr std::array<const char *, 3> joined_tables{"customer", "address", "city"};

class Shop {
public:
    // Stale statistics are those of ten rows.
    Shop(Database &db, long rows, bool is_stale) : db_(db), rows_(rows)
    {
        db.run("SET client_min_messages = warning");
        db.run(create_tables);
        db.run(fill(add_rows, {{"first", "1"}, {"last", "10"}}) + "; ANALYZE");
        db.run(fill(add_rows, {{"first", "11"}, {"last", std::to_string(rows)}}));
        for (const char *source : {"wide", "computed", "joined"})
            db.run(create_flow(std::string(source) + "_history", source, 2, ", keys => 'id'"));
        if (!is_stale)
            db.run("VACUUM ANALYZE");
    }

    // Gives `keys` scattered keys a new mark, through each of the tables in turn.
    void change(const std::vector<std::string> &tables, long keys, long transactions)
    {
        mark_++;
        changed_ = keys;
        for (long part = 0; part < transactions; part++) {
            db_.run(fill("SET LOCAL synchronous_commit = off; UPDATE {table} SET mark = {mark} WHERE id = ANY (ARRAY("
                         "SELECT (1 + ({mark} * 1000 + n) * 7919 % {rows})::int "
                         "FROM generate_series({part}::bigint, {keys} - 1, {parts}) n))",
                         {{"table", tables[part % tables.size()]},
                          {"mark", std::to_string(mark_)},
                          {"rows", std::to_string(rows_)},
                          {"part", std::to_string(part)},
                          {"keys", std::to_string(keys)},
                          {"parts", std::to_string(transactions)}}));
        }
    }

    void check(const std::string &source)
    {
        db_.expect("SELECT count(*) FROM " + source + "_history WHERE is_current AND mark = " + std::to_string(mark_),
                   changed_);
    }

private:
    Database &db_;
    long rows_;
    long mark_ = 0;
    long changed_ = 0;
};

void race_batches(Database &db, const Options &options, Shop &shop, const std::string &name, long transactions)
{
    const long keys = options.scaled(1000);
    const auto contender = [&](const std::string &label, const std::string &source,
                               const std::vector<std::string> &tables, const std::string &other) {
        return Contender{label, keys,
                         [&db, &shop, tables, source, keys, transactions] {
                             db.run(apply_flow(source + "_history"));
                             shop.change(tables, keys, std::min(keys, transactions));
                         },
                         [&db, source] { return db.time(apply_flow(source + "_history")); },
                         [&db, &shop, source, other] {
                             shop.check(source);
                             db.run(apply_flow(other + "_history"));
                         }};
    };
    run_race(
        db, options,
        {name,
         options.many_rounds(),
         {contender("table", "wide", {"wide"}, "computed"), contender("one-table view", "computed", {"wide"}, "wide"),
          contender("join", "joined", {joined_tables.begin(), joined_tables.end()}, "joined")},
         nullptr,
         true});
}

void race_backlogs(Database &db, const Options &options, Shop &shop, long batch_size, long changes)
{
    Race race{"view backlog, batches of " + std::to_string(batch_size), options.few_rounds()};
    for (const long times : {1, 10}) {
        const long keys = options.scaled(changes);
        race.contenders.push_back({times == 1 ? "base" : "ten times as long", keys * times,
                                   [&shop, keys, times] {
                                       for (long i = 0; i < times; i++)
                                           shop.change({joined_tables.begin(), joined_tables.end()}, keys, 30);
                                   },
                                   [&db, batch_size] {
                                       return db.time("CALL cdc_scd.run('joined_history', " +
                                                      std::to_string(batch_size) + ")");
                                   },
                                   [&shop] { shop.check("joined"); }});
    }
    run_race(db, options, race);
}

void measure_fan_out(Database &db, const Options &options)
{
    const long rows = options.scaled(1'000'000);
    db.run(fill(R"(
        DROP SCHEMA shop CASCADE; RESET search_path;
        CREATE TABLE country (id int PRIMARY KEY, name text); INSERT INTO country VALUES (1, 'Swaziland');
        CREATE TABLE resident (id int PRIMARY KEY, name text, country_id int);
        INSERT INTO resident SELECT n, 'Resident ' || n, 1 FROM generate_series(1, {rows}) n;
        CREATE INDEX ON resident (country_id);
        CREATE VIEW residence AS SELECT r.id, r.name, c.name AS country FROM resident r JOIN country c ON c.id = country_id)",
                {{"rows", std::to_string(rows)}}));
    db.run(create_flow("residence_history", "residence", 2, ", keys => 'id'"));
    db.run("UPDATE country SET name = 'Eswatini'");
    record_memory(db, "apply", apply_flow("residence_history"), "fan-out");
    db.expect("SELECT count(*) FROM residence_history WHERE is_current AND country = 'Eswatini'", rows);
}

} // namespace

void views_section(Database &db, const Options &options)
{
    for (const auto &[label, rows] : {std::pair{"50,000", 50'000L}, {"500,000", 500'000L}}) {
        for (const bool is_stale : {false, true}) {
            Shop shop(db, options.scaled(rows), is_stale);
            const std::string name =
                std::string("view, ") + label + " rows, " + (is_stale ? "stale" : "fresh") + " statistics, ";
            race_batches(db, options, shop, name + "3 transactions", 3);
            race_batches(db, options, shop, name + "1,000 transactions", 1000);
            if (rows == 500'000 && !is_stale) {
                race_backlogs(db, options, shop, 1000, 3000);
                race_backlogs(db, options, shop, 100'000, 100'000);
            }
        }
    }
    if (options.only.empty())
        measure_fan_out(db, options);
}

} // namespace bench
