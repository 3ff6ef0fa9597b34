// health() on a new connection, as a monitor calls it, with many flows that each have a source and changes pending.
#include "sections.h"

namespace bench {

void health_section(Database &db, const Options &options)
{
    long flows = options.scaled(2'000);
    for (long n = 0; n < flows; n++) {
        Names names = {{"n", std::to_string(n)}};
        db.run(fill("CREATE TABLE t{n} (id int PRIMARY KEY, a text, b text, c text, at timestamptz DEFAULT now());"
                    "SELECT cdc_scd.create_flow('h{n}', 't{n}', scd_type => 2, sequence_by => 'at')",
                    names));
        db.run(fill("INSERT INTO t{n} VALUES (1); SELECT cdc_scd.apply('h{n}')", names));
        db.run(fill("INSERT INTO t{n} VALUES (2)", names));
    }
    db.run("VACUUM ANALYZE");

    auto on_new_connection = [&](const char *sql) { return [&db, sql] { return Database(db.name()).time(sql); }; };
    auto check = [&] { db.expect("SELECT count(*) FROM cdc_scd.health(max_lag => '0')", flows); };
    Race race{"monitoring", options.rounds};
    race.contenders = {
        {"health()", flows, nullptr, on_new_connection("SELECT * FROM cdc_scd.health()"), check},
        {"the flows view", flows, nullptr, on_new_connection("TABLE cdc_scd.flows"), check},
    };
    run_race(db, options, race);
}

} // namespace bench
