// What capture costs when many clients commit one-row transactions at once.
#include "capture_methods.h"
#include "customers.h"
#include "pgbench.h"
#include "sections.h"

namespace bench {
namespace {

constexpr long table_rows = 100'000;
constexpr long transactions = 32'000;

void check(Database &db, const CaptureMethod &method, long changes)
{
    db.expect("SELECT sum(extract(epoch FROM updated_at - '2020-01-01'))::bigint FROM customers", changes);
    if (method.log.empty())
        return;
    db.expect("SELECT count(*) FROM " + method.log, changes * method.rows_per_update);
    db.expect("SELECT sum(CASE _change_type WHEN 'update_postimage' THEN balance ELSE -balance END)::bigint FROM " +
                  method.log,
              changes);
}

Contender contender(Database &db, const Options &options, const CaptureMethod &method, int clients)
{
    long rows = options.scaled(table_rows);
    long each = options.scaled(transactions / clients);
    std::string script = fill("\\set id random(1, {rows})\nUPDATE customers SET {change} WHERE id = :id",
                              {{"rows", std::to_string(rows)}, {"change", customer_change}});
    auto prepare = [=, &db] {
        db.run("CREATE SCHEMA trial");
        create_customers(db, "customers", rows);
        method.attach_to(db);
    };
    auto run = [=, &db] {
        return time_clients(db, "-c synchronous_commit=off -c search_path=trial", clients, each, script);
    };
    auto finish = [=, &db] {
        check(db, method, each * clients);
        method.drop_trial(db);
    };
    return {method.name, each * clients, prepare, run, finish};
}

} // namespace

void clients_section(Database &db, const Options &options)
{
    db.run("SET search_path = trial");
    for (int clients : {16, 64}) {
        Race race{std::to_string(clients) + " clients", options.rounds};
        for (const CaptureMethod &method : one_row_methods())
            race.contenders.push_back(contender(db, options, method, clients));
        run_race(db, options, race);
    }
}

} // namespace bench
