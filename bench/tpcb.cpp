// pgbench's TPC-B-like script with durable commits, with and without capture on the three tables that it updates.
#include "pgbench.h"
#include "sections.h"

namespace bench {
namespace {

constexpr int clients = 8;

void check(Database &db, const std::string &schema, bool tracked)
{
    Names names = {{"s", schema}};
    long total = db.number(fill("SELECT sum(delta) FROM {s}.pgbench_history", names));
    db.expect(fill("SELECT sum(bbalance) FROM {s}.pgbench_branches", names), total);
    if (!tracked)
        return;

    long changes = db.number(fill("SELECT count(*) FROM {s}.pgbench_history WHERE delta <> 0", names));
    for (std::string table : {"accounts", "tellers", "branches"}) {
        names["table"] = table;
        names["balance"] = table.substr(0, 1) + "balance";
        db.expect(fill("SELECT count(*) FROM {s}.pgbench_{table}_changes", names), 2 * changes);
        db.expect(fill("SELECT sum(CASE _change_type WHEN 'update_postimage' THEN {balance} ELSE -{balance} END) "
                       "FROM {s}.pgbench_{table}_changes",
                       names),
                  total);
    }
}

Contender contender(Database &db, const Options &options, bool tracked)
{
    std::string schema = tracked ? "tracked" : "untracked";
    db.run("CREATE SCHEMA " + schema);
    std::string settings = "-c synchronous_commit=on -c search_path=" + schema;
    pgbench(db, settings, "--initialize --quiet --scale " + std::to_string(std::max(1L, options.scaled(1000) / 100)));
    if (tracked)
        db.run("SELECT cdc_scd.track(('tracked.pgbench_' || name)::regclass) "
               "FROM unnest(ARRAY['accounts', 'tellers', 'branches']) name");

    long each = options.scaled(1000);
    return {tracked ? "cdc_scd" : "untracked", each * clients, nullptr,
            [=, &db] { return time_clients(db, settings, clients, each); }, [=, &db] { check(db, schema, tracked); }};
}

} // namespace

void tpcb_section(Database &db, const Options &options)
{
    db.expect("SHOW fsync", "on");
    Race race{"TPC-B-like", 2 * options.rounds - 1, {contender(db, options, false), contender(db, options, true)}};
    race.warm_up = true;
    run_race(db, options, race);
}

} // namespace bench
