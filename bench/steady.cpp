// The sizes of a change table, a target and a ledger under a steady load, with run() removing what is old and
// autovacuum reclaiming the space.
#include "customers.h"
#include "dimension.h"
#include "sections.h"

#include <chrono>
#include <thread>

namespace bench {
namespace {

constexpr std::chrono::milliseconds tick_length(250);

// Time is compressed: autovacuum wakes every second, not every minute, and old rows are kept for seconds.
void start_autovacuum(Database &db)
{
    db.run("ALTER SYSTEM SET autovacuum = on");
    db.run("ALTER SYSTEM SET autovacuum_naptime = 1");
    db.run("SELECT pg_reload_conf()");
}

void reset_autovacuum(Database &db)
{
    db.run("ALTER SYSTEM RESET autovacuum");
    db.run("ALTER SYSTEM RESET autovacuum_naptime");
    db.run("SELECT pg_reload_conf()");
}

void run_ticks(Database &db, long ticks, const std::function<void(long)> &step)
{
    start_autovacuum(db);
    try {
        auto next = std::chrono::steady_clock::now();
        for (long tick = 1; tick <= ticks; tick++) {
            step(tick);
            next += tick_length;
            std::this_thread::sleep_until(next);
        }
    } catch (...) {
        reset_autovacuum(db);
        throw;
    }
    reset_autovacuum(db);
}

long size_of(Database &db, const std::string &table)
{
    return db.number("SELECT pg_total_relation_size('" + table + "')");
}

} // namespace

void steady_section(Database &db, const Options &options)
{
    long rows = options.scaled(100'000);
    create_customers(db, "customers", rows);
    db.run("SELECT cdc_scd.track('customers', retention => '2 seconds')");
    db.run(create_flow("ours", "customers", 1));

    KeyDealer dealer(rows);
    long changes = options.scaled(1'000);
    run_ticks(db, std::max(20L, options.scaled(120)), [&](long tick) {
        dealer.change(db, "customers", changes);
        db.run("CALL cdc_scd.run('ours')");
        record("steady load", "change table", "rows_written", 2 * changes * tick);
        record("steady load", "change table", "bytes", size_of(db, "customers_changes"));
    });
    expect_same_customers(db, "ours", "customers");
}

// Every second event of a key changes nothing, and so goes to the ledger.
void expiry_section(Database &db, const Options &options)
{
    long keys = options.scaled(2'000);
    db.run("CREATE TABLE readings (id int, state text, at timestamptz)");
    for (const char *name : {"expiring", "keeping"})
        db.run(fill("SELECT cdc_scd.create_flow('{name}', 'readings', 'id', 2, 'feed', 'at', columns => 'state', "
                    "keep_history => {keep})",
                    {{"name", name}, {"keep", name == std::string("expiring") ? "'4 seconds'" : "NULL"}}));

    run_ticks(db, std::max(20L, options.scaled(240)), [&](long tick) {
        db.run(fill(
            "INSERT INTO readings SELECT id, md5(((id + {tick}) / 2)::text), now() FROM generate_series(1, {keys}) id",
            {{"tick", std::to_string(tick)}, {"keys", std::to_string(keys)}}));
        db.run("CALL cdc_scd.run()");
        record("expiry", "events", "written", keys * tick);
        for (const char *table : {"expiring", "expiring_ledger", "keeping", "keeping_ledger"})
            record("expiry", table, "bytes", size_of(db, table));
    });
    db.expect("SELECT count(*) FROM cdc_scd.rejects", 0);
    db.expect(
        "SELECT count(*) FROM (SELECT id, state, valid_from, valid_to FROM expiring) e FULL JOIN (SELECT id, state, "
        "valid_from "
        "FROM keeping WHERE (valid_to < (SELECT max(history_from)::timestamptz FROM cdc_scd.flows)) IS NOT TRUE) k "
        "USING (id, state, valid_from) WHERE e.id IS NULL OR k.id IS NULL",
        0);
}

} // namespace bench
