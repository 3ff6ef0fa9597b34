// How the time of an apply follows the keys, the applied changes, the depth of history, the batch and the cache.
#include "apply_sql.h"
#include "customers.h"
#include "dimension.h"
#include "memory.h"
#include "sections.h"

namespace bench {
namespace {

// A table and its type 2 flow. All are analyzed while empty, so that their statistics go stale.
struct Flow {
    Database &db;
    std::string source;
    std::string target;
    std::string changes;
    long keys;
    KeyDealer dealer;

    Flow(Database &db, const std::string &source, long keys)
        : db(db), source(source), target(source + "_history"), changes(source + "_changes"), keys(keys), dealer(keys)
    {
        create_customers(db, source, 0);
        db.run(create_flow(target, source, 2));
        analyze();
    }

    void analyze() { db.run("ANALYZE " + source + ", " + target + ", " + changes); }
    std::string insert_all() const { return "INSERT INTO " + source + generate_customers(keys); }

    // Counting sets the hint bits, as VACUUM would, but leaves the statistics alone.
    void check_rows(long rows) { db.expect("SELECT count(is_current) FROM " + target, rows); }
    void forget_changes() { db.run("TRUNCATE " + changes); }

    void load()
    {
        db.run(insert_all());
        db.run(apply_flow(target));
        check_rows(keys);
        forget_changes();
    }

    Contender contender(const std::string &name, long count)
    {
        return {name, count, [this, count] { dealer.change(db, source, count); },
                [this] { return db.time(apply_flow(target)); }, [this] { check_picked_type2(db, target, source); }};
    }

    // It writes to the flow's own target, and takes turns with it for keys.
    Contender by_key(const std::string &name, long count)
    {
        auto prepare = [this, count] {
            dealer.pick(db, count);
            db.run(plan_keyed_writes(source));
        };
        return {name, count, prepare, [this] { return db.time(keyed_writes(target)); },
                [this] { check_picked_type2(db, target, source); }};
    }
};

using NamedFlows = std::vector<std::pair<std::string, Flow *>>;

void race_flows(Database &db, const Options &options, const std::string &name, const NamedFlows &flows)
{
    Race race{name, options.many_rounds()};
    race.warm_up = true;
    for (const auto &[contender, flow] : flows) {
        race.contenders.push_back(flow->contender(contender, options.scaled(1'000)));
        race.contenders.push_back(flow->by_key(contender + ", by key", options.scaled(1'000)));
    }
    run_race(db, options, race);
}

void race_stale_then_fresh(Database &db, const Options &options, const std::string &name, const NamedFlows &flows)
{
    race_flows(db, options, name + ", stale statistics", flows);
    for (const auto &entry : flows)
        entry.second->analyze();
    race_flows(db, options, name + ", fresh statistics", flows);
}

// A move to another tablespace gives a relation new files, of which the server has no page. dd makes the kernel forget
// them.
void forget_pages(Database &db, const std::string &table)
{
    bool is_moved = db.number("SELECT reltablespace FROM pg_class WHERE oid = '" + table + "'::regclass") != 0;
    Names names = {{"table", table}, {"space", is_moved ? "pg_default" : "cdc_scd_bench_cold"}};
    db.run(fill("ALTER TABLE {table} SET TABLESPACE {space}; ALTER INDEX {table}_pkey SET TABLESPACE {space}", names));
    db.run("CHECKPOINT");
    for (const std::string &relation : {table, table + "_pkey"})
        db.run("COPY (SELECT WHERE false) TO PROGRAM 'dd status=none iflag=nocache count=0 if=" +
               db.value("SELECT pg_relation_filepath('" + relation + "')") + "'");
}

Contender idle_purge(Database &db, const std::string &name, const std::string &source)
{
    constexpr long calls = 20;
    return {name, calls, nullptr,
            [&db, source] { return db.time_each("SELECT cdc_scd.purge($1)", std::vector<std::string>(calls, source)); },
            [&db, source] { db.expect("SELECT cdc_scd.purge('" + source + "')", 0); }};
}

} // namespace

void growth_section(Database &db, const Options &options)
{
    Flow large(db, "large", options.scaled(10 * million));
    record_memory(db, "transaction", large.insert_all());
    record_memory(db, "apply", apply_flow(large.target));
    large.check_rows(large.keys);

    // The large transaction's changes are older than this flow, so it takes them for applied.
    Flow backlog(db, "backlog", options.scaled(million));
    backlog.load();
    db.run("INSERT INTO backlog_changes TABLE large_changes");
    large.forget_changes();

    Flow base(db, "base", options.scaled(million));
    base.load();

    race_stale_then_fresh(db, options, "size",
                          {{"base", &base}, {"ten times the keys", &large}, {"ten million applied rows", &backlog}});

    run_race(db, options,
             {"idle purge by size",
              options.rounds,
              {idle_purge(db, "base", "base"), idle_purge(db, "ten million applied rows", "backlog")}});
    db.expect("SELECT count(*) FROM backlog_changes WHERE _change_type = 'insert'", large.keys);
}

void depth_section(Database &db, const Options &options)
{
    constexpr int versions = 100;
    Flow shallow(db, "shallow", options.scaled(20'000));
    Flow deep(db, "deep", shallow.keys);
    shallow.load();
    deep.load();

    // A batch for each version scatters a key's rows over the table, as time would.
    for (int version = 1; version < versions; version++) {
        db.run(std::string("UPDATE deep SET ") + customer_change);
        db.run(apply_flow(deep.target));
        deep.forget_changes();
        if (version % 10 == 9)
            db.run("VACUUM deep");
    }
    deep.check_rows(deep.keys * versions);
    race_stale_then_fresh(db, options, "depth", {{"base", &shallow}, {"100 versions per key", &deep}});
}

void cold_section(Database &db, const Options &options)
{
    Flow flow(db, "customers", options.scaled(2 * million));
    flow.load();
    db.run("VACUUM ANALYZE " + flow.target);
    db.run("SET allow_in_place_tablespaces = on");
    db.run("DROP TABLESPACE IF EXISTS cdc_scd_bench_cold");
    db.run("CREATE TABLESPACE cdc_scd_bench_cold LOCATION ''");

    long changes = options.scaled(1'000);
    Race race{"no cache", options.rounds, {flow.contender("cdc_scd", changes), flow.by_key("by key", changes)}};
    for (Contender &contender : race.contenders)
        contender.prepare = [&, prepare = contender.prepare] {
            prepare();
            forget_pages(db, flow.target);
        };
    run_race(db, options, race);

    db.run("DROP TABLE " + flow.target + " CASCADE");
    db.run("CHECKPOINT");
    db.run("DROP TABLESPACE cdc_scd_bench_cold");
}

void batch_section(Database &db, const Options &options)
{
    Flow flow(db, "customers", options.scaled(million));
    flow.load();
    flow.analyze();
    run_race(db, options,
             {"batch size",
              options.rounds,
              {flow.contender("1,000", options.scaled(1'000)), flow.contender("10,000", options.scaled(10'000)),
               flow.contender("100,000", options.scaled(100'000))}});
}

} // namespace bench
