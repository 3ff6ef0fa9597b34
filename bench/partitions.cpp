// Partitioned targets, and DDL on the partitions of a source.
#include "apply_sql.h"
#include "customers.h"
#include "dimension.h"
#include "sections.h"

namespace bench {
namespace {

// `bounds` is an SQL expression for the text after FOR VALUES, of the partition's number n.
void add_partitions(Database &db, const std::string &table, int count, const std::string &bounds)
{
    db.run(db.value(fill(R"(
        SELECT string_agg(format('CREATE TABLE {table}_%s PARTITION OF {table} FOR VALUES %s WITH (fillfactor = 90)',
                                 n, {bounds}), ';')
        FROM generate_series(0, {count} - 1) n)",
                         {{"table", table}, {"count", std::to_string(count)}, {"bounds", bounds}})));
}

void create_hashed(Database &db, const std::string &table, int count, const std::string &added)
{
    db.run("DROP TABLE IF EXISTS " + table);
    db.run("CREATE TABLE " + table + " (LIKE customers, " + added + "PRIMARY KEY (id)) PARTITION BY HASH (id)");
    add_partitions(db, table, count, "format('WITH (MODULUS " + std::to_string(count) + ", REMAINDER %s)', n)");
}

Contender loader(Database &db, const std::string &name, const std::string &target, long rows, const std::string &sql)
{
    return {name, rows, [&db, target] { create_hashed(db, target, 300, "_batch_id bigint, "); },
            [&db, sql] { return db.time(sql); }, [&db, target] { expect_same_customers(db, target, "customers"); }};
}

using Timer = std::function<double(const std::string &)>;

Race updating_race(Database &db, KeyDealer &dealer, long &checkpoint, const Timer &time, const std::string &name,
                   long changes, int rounds)
{
    Race race{name, rounds};
    race.warm_up = true;
    race.before_round = [&, changes] { checkpoint = dealer.change_tracked(db, changes); };
    race.contenders = {
        {"cdc_scd", changes, nullptr, [time] { return time(apply_flow("ours")); },
         [&] { check_picked_type1(db, "ours", "customers"); }},
        {"ON CONFLICT", changes, nullptr, [&, time] { return time(upsert_sql("theirs", checkpoint)); },
         [&] { check_picked_type1(db, "theirs", "customers"); }},
    };
    return race;
}

// Each key's version began in one of the last 100 months.
void adopt_history(Database &db, const std::string &table, bool by_month)
{
    db.run(
        fill(R"(
        CREATE TABLE {table} (LIKE customers, valid_from timestamptz, valid_to timestamptz, is_current boolean,
                              _batch_id bigint) {storage})",
             {{"table", table}, {"storage", by_month ? "PARTITION BY RANGE (valid_from)" : "WITH (fillfactor = 90)"}}));
    if (by_month)
        add_partitions(db, table, 100, R"(
            format('FROM (%L) TO (%L)', date_trunc('month', now()) - n * interval '1 month',
                   CASE n WHEN 0 THEN 'infinity' ELSE date_trunc('month', now()) - (n - 1) * interval '1 month' END))");
    db.run(fill(R"(
        INSERT INTO {table}
        SELECT *, date_trunc('month', now()) - abs(hashint8(id) % 100) * interval '1 month', NULL, true, 0 FROM customers;
        ALTER TABLE {table} ADD PRIMARY KEY (id, valid_from))",
                {{"table", table}}));
    db.run(create_flow(table, "customers", 2, ", adopt => true"));
    db.run("VACUUM ANALYZE " + table);
}

// Switches the triggers of 100 partitions off and on again, each in its own transaction.
Contender switcher(Database &db, const std::string &name, const std::string &table, int partitions, bool tracked)
{
    constexpr int switched = 100;
    create_hashed(db, table, partitions, "");
    if (tracked)
        db.run("SELECT cdc_scd.track('" + table + "')");
    std::string restore = db.value(fill(R"(
        SELECT coalesce(string_agg('ENABLE ALWAYS TRIGGER ' || tgname, ', '), 'ENABLE TRIGGER USER')
        FROM pg_trigger WHERE tgrelid = '{table}_0'::regclass)",
                                        {{"table", table}}));
    auto run = [=, &db] {
        double seconds = 0;
        for (int n = partitions - switched; n < partitions; n++) {
            std::string alter = "ALTER TABLE " + table + "_" + std::to_string(n) + " ";
            seconds += db.time(alter + "DISABLE TRIGGER USER") + db.time(alter + restore);
        }
        return seconds;
    };
    auto check = [=, &db] { db.expect("SELECT count(*) FROM cdc_scd.capture WHERE complete_from IS NULL", 0); };
    return {name, switched, nullptr, run, check};
}

} // namespace

void hashed_section(Database &db, const Options &options)
{
    long rows = options.scaled(million);
    create_customers(db, "customers", rows);
    db.run("SELECT cdc_scd.track('customers')");
    run_race(db, options,
             {"first load, 300 partitions",
              options.few_rounds(),
              {loader(db, "cdc_scd", "ours", rows, create_flow("ours", "customers", 1)),
               loader(db, "INSERT SELECT", "theirs", rows, "INSERT INTO theirs SELECT *, 1 FROM customers")}});
    db.run("VACUUM ANALYZE");

    KeyDealer dealer(rows);
    long checkpoint = 0;
    Timer here = [&](const std::string &sql) { return db.time(sql); };
    // As with pg_cron: the server has no partition in its caches, and no plan is kept.
    Timer anew = [&](const std::string &sql) { return Database(db.name()).time(sql); };
    auto race = [&](const Timer &time, const std::string &name, long changes, int rounds) {
        run_race(db, options, updating_race(db, dealer, checkpoint, time, name, options.scaled(changes), rounds));
    };
    race(here, "type 1, 1,000 changes, 300 partitions", 1'000, options.many_rounds());
    race(anew, "type 1, 1,000 changes, 300 partitions, new connection", 1'000, options.many_rounds());
    race(here, "type 1, 100,000 changes, 300 partitions", 100'000, options.few_rounds());

    for (const char *target : {"ours", "theirs"})
        db.run(fill("CREATE TRIGGER own BEFORE UPDATE ON {target} FOR EACH ROW "
                    "EXECUTE FUNCTION suppress_redundant_updates_trigger()",
                    {{"target", target}}));
    race(here, "type 1, 1,000 changes, 300 partitions, row trigger", 1'000, options.many_rounds());
}

void monthly_section(Database &db, const Options &options)
{
    long rows = options.scaled(million);
    long changes = options.scaled(1'000);
    create_customers(db, "customers", rows);
    KeyDealer dealer(rows);

    Race race{"type 2, 1,000 changes, by month", options.many_rounds()};
    race.warm_up = true;
    race.before_round = [&] { dealer.change_tracked(db, changes); };
    for (std::string target : {"monthly", "unpartitioned"}) {
        adopt_history(db, target, target == "monthly");
        race.contenders.push_back({target, changes, nullptr, [&db, target] { return db.time(apply_flow(target)); },
                                   [&db, target] { check_picked_type2(db, target, "customers"); }});
    }
    run_race(db, options, race);
}

void ddl_section(Database &db, const Options &options)
{
    create_customers(db, "customers", 0);
    run_race(db, options,
             {"switching triggers",
              options.many_rounds(),
              {switcher(db, "1,000 partitions", "many", 1000, true), switcher(db, "100 partitions", "few", 100, true),
               switcher(db, "untracked", "untracked", 1000, false)}});
}

} // namespace bench
