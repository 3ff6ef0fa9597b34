// Updates of a counter in rows that also hold a large value, which the updates leave alone.
#include "sections.h"

namespace bench {

void large_section(Database &db, const Options &options)
{
    long rows = options.scaled(100);
    const std::vector<std::pair<std::string, std::string>> ways = {
        {"untracked", "SELECT"},
        {"tracked", "SELECT cdc_scd.track('{table}')"},
        {"except_columns", "SELECT cdc_scd.track('{table}', except_columns => 'body')"}};

    // The tracked table leaves 200 MB of WAL to be written in the next contender's turn.
    auto flush_wal = [&] { db.run("SET LOCAL synchronous_commit = on; SELECT pg_logical_emit_message(true, '', '')"); };
    Race race{"a large unchanged value", options.rounds};
    std::map<std::string, long> updates;
    for (const auto &[name, setup] : ways) {
        Names names = {{"table", "documents_" + name}, {"rows", std::to_string(rows)}};
        // A megabyte that does not compress.
        db.run(fill("CREATE TABLE {table} AS SELECT id, 0 AS views, body FROM generate_series(1, {rows}) id, "
                    "(SELECT string_agg(sha256(n::text::bytea), '') AS body FROM generate_series(1, 32768) n) noise;" +
                        setup,
                    names));
        race.contenders.push_back({name, rows, flush_wal,
                                   [&db, &updates, names] {
                                       updates[names.at("table")]++;
                                       return db.time(fill("UPDATE {table} SET views = views + 1", names));
                                   },
                                   [&db, &updates, names] {
                                       db.expect(fill("SELECT min(views) FROM {table}", names),
                                                 updates[names.at("table")]);
                                   }});
    }
    run_race(db, options, race);
}

} // namespace bench
