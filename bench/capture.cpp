// What capture costs the writer: bulk INSERT, bulk UPDATE and one-row transactions.
#include "capture_methods.h"
#include "customers.h"
#include "sections.h"

#include <cstdio>

namespace bench {
namespace {

constexpr long bulk_rows = 200'000;
constexpr long transactions = 4'000;
constexpr long third_party_divisor = 10;

enum class Workload { insert, update, transactions };

bool install(Database &db, const std::string &extension)
{
    if (db.number("SELECT count(*) FROM pg_available_extensions WHERE name = '" + extension + "'") == 0) {
        std::fprintf(stderr, "  %s is not installed, and is left out\n", extension.c_str());
        return false;
    }
    db.run("CREATE EXTENSION " + extension + " CASCADE");
    return true;
}

std::string insert_seed(long rows)
{
    return fill("INSERT INTO customers ({columns}) TABLE seed_{rows}",
                {{"columns", customer_columns}, {"rows", std::to_string(rows)}});
}

void start_trial(Database &db, const CaptureMethod &method, Workload workload, long rows)
{
    db.run("CREATE SCHEMA trial");
    create_customers(db, "customers", 0);
    if (workload != Workload::insert) {
        db.run(insert_seed(rows));
        db.run("VACUUM ANALYZE customers");
    }
    method.attach_to(db);
}

double run_trial(Database &db, Workload workload, long rows, long changes)
{
    std::string update = std::string("UPDATE customers SET ") + customer_change;
    if (workload == Workload::transactions)
        return db.time_each(update + " WHERE id = $1", KeyDealer(rows).deal(changes));
    return db.time(workload == Workload::insert ? insert_seed(rows) : update);
}

void end_trial(Database &db, const CaptureMethod &method, Workload workload, long changes)
{
    bool inserted = workload == Workload::insert;
    std::string changed = inserted ? "customers" : "customers WHERE updated_at > '2020-01-01'";
    db.expect("SELECT count(*) FROM " + changed, changes);
    if (!method.log.empty())
        db.expect("SELECT count(*) FROM " + method.log,
                  changes * (inserted ? method.rows_per_insert : method.rows_per_update));
    if (method.same_rows)
        expect_same_customers(db, method.log + " WHERE _change_type <> 'update_preimage'", changed);
    method.drop_trial(db);
}

Contender contender(Database &db, const Options &options, const CaptureMethod &method, Workload workload)
{
    bool third_party = !method.extension.empty();
    bool bulk = workload != Workload::transactions;
    long rows = options.scaled(third_party || !bulk ? bulk_rows / third_party_divisor : bulk_rows);
    long changes = bulk ? rows : options.scaled(transactions);
    return {method.name,
            changes,
            [=, &db] { start_trial(db, method, workload, rows); },
            [=, &db] { return run_trial(db, workload, rows, changes); },
            [=, &db] { end_trial(db, method, workload, changes); },
            third_party || method.name == "row trigger" ? options.few_rounds() : INT_MAX};
}

} // namespace

void capture_section(Database &db, const Options &options)
{
    // The rows are made beforehand: computing them would add the same time to every contender.
    for (long rows : {options.scaled(bulk_rows), options.scaled(bulk_rows / third_party_divisor)})
        if (db.value("SELECT to_regclass('seed_" + std::to_string(rows) + "')").empty())
            create_feed(db, "seed_" + std::to_string(rows), rows);

    Race inserts{"bulk INSERT", options.rounds};
    Race updates{"bulk UPDATE", options.rounds};
    Race singles{"one-row transactions", options.many_rounds()};
    for (const CaptureMethod &method : capture_methods()) {
        if (!options.wants(method.name) || (!method.extension.empty() && !install(db, method.extension)))
            continue;
        inserts.contenders.push_back(contender(db, options, method, Workload::insert));
        updates.contenders.push_back(contender(db, options, method, Workload::update));
        singles.contenders.push_back(contender(db, options, method, Workload::transactions));
    }

    db.run("SET search_path = trial, public");
    for (const Race &race : {inserts, updates, singles})
        run_race(db, options, race);
}

} // namespace bench
