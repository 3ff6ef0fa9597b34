// Bringing a history: importing one beside INSERT ... SELECT, and adopting one beside a snapshot batch.
#include "customers.h"
#include "dimension.h"
#include "memory.h"
#include "sections.h"

namespace bench {
namespace {

constexpr int versions_per_key = 4;
constexpr char drop_ours[] = "SELECT cdc_scd.drop_flow('ours', drop_target => true)";
constexpr char import[] = "SELECT cdc_scd.import_history('ours', 'old', format => 'dbt')";

// As dbt leaves it, with times that have no zone.
void create_old_history(Database &db, long keys, const std::string &order)
{
    db.run(
        fill(R"(
        DROP TABLE IF EXISTS old;
        CREATE TABLE old AS
        SELECT c.*, timestamp '2020-01-01' + n * interval '1 month' AS dbt_valid_from,
               CASE WHEN n < {last} THEN timestamp '2020-02-01' + n * interval '1 month' END AS dbt_valid_to
        FROM ({customers}) c, generate_series(1, {last}) n ORDER BY {order})",
             {{"customers", generate_customers(keys)}, {"last", std::to_string(versions_per_key)}, {"order", order}}));
    db.run("VACUUM ANALYZE old");
}

void race_import(Database &db, const Options &options, const std::string &name, const std::string &order)
{
    long versions = options.scaled(million) / versions_per_key * versions_per_key;
    create_old_history(db, versions / versions_per_key, order);
    std::string insert =
        fill("INSERT INTO ours SELECT {columns}, dbt_valid_from, dbt_valid_to, dbt_valid_to IS NULL, 1 "
             "FROM old",
             {{"columns", customer_columns}});

    auto create = [&] { db.run(create_flow("ours", "customers", 2, ", load_now => false")); };
    auto check_and_drop = [&] {
        expect_same_customers(db, "ours", "old");
        db.expect("SELECT count(*) FROM ours WHERE is_current", versions / versions_per_key);
        db.run(drop_ours);
    };
    Race race{name, options.rounds};
    race.contenders = {{"cdc_scd", versions, create, [&] { return db.time(import); }, check_and_drop},
                       {"INSERT SELECT", versions, create, [&] { return db.time(insert); }, check_and_drop}};
    run_race(db, options, race);
}

// One key in a hundred is out of date. It has an index on the key and start, and no current flag or batch number.
void create_old_dimension(Database &db)
{
    db.run(R"(
        CREATE TABLE ours (LIKE customers, valid_from timestamptz, valid_to timestamptz) WITH (fillfactor = 90);
        INSERT INTO ours SELECT id, name, email, city, address, tier, balance + (id % 100 = 0)::int, updated_at,
                                '2020-01-01' FROM customers ORDER BY id;
        ALTER TABLE ours ADD PRIMARY KEY (id, valid_from))");
    db.run("VACUUM ANALYZE ours");
}

void race_adoption(Database &db, const Options &options)
{
    long rows = options.scaled(million);
    const std::string as_snapshot = ", source_kind => 'snapshot'";
    auto adopt = [&](const std::string &more) { return create_flow("ours", "customers", 2, ", adopt => true" + more); };
    auto create = [&] { create_old_dimension(db); };
    auto create_flow_too = [&] {
        create();
        db.run(adopt(as_snapshot + ", load_now => false"));
    };
    auto check_and_drop = [&] {
        check_whole_type2(db, "ours", "customers", rows / 100);
        db.run(drop_ours);
    };

    Race race{"adopt", options.rounds};
    race.contenders = {
        {"table flow", rows, create, [&] { return db.time(adopt("")); }, check_and_drop},
        {"snapshot flow", rows, create, [&] { return db.time(adopt(as_snapshot)); }, check_and_drop},
        {"snapshot batch", rows, create_flow_too, [&] { return db.time(apply_flow("ours")); }, check_and_drop}};
    run_race(db, options, race);

    if (options.only.empty()) {
        create();
        record_memory(db, "adoption", adopt(""), "existing history");
        check_and_drop();
    }
}

} // namespace

void existing_section(Database &db, const Options &options)
{
    create_customers(db, "customers", options.scaled(million));
    db.run("SELECT cdc_scd.track('customers'); SET client_min_messages = warning");

    race_adoption(db, options);
    race_import(db, options, "import, rows in order of key", "id, n");
    race_import(db, options, "import, rows in order of time", "n, id");
    if (options.only.empty()) {
        db.run(create_flow("ours", "customers", 2, ", load_now => false"));
        record_memory(db, "import", import, "existing history");
    }
}

} // namespace bench
