// What recording who made a change costs one-row transactions.
#include "customers.h"
#include "sections.h"

namespace bench {
namespace {

// Each transaction has a context of its own, which it sets within its one statement.
constexpr char set_context[] =
    " AND (SELECT cdc_scd.set_context(jsonb_build_object('user', $1, 'request', 'PUT /customers'))) IS NOT NULL";

Contender contender(Database &db, const Options &options, const std::string &name, bool records, bool sets)
{
    long rows = options.scaled(5'000);
    long changes = options.scaled(1'000);
    std::string update =
        std::string("UPDATE customers SET ") + customer_change + " WHERE id = $1" + (sets ? set_context : "");
    return {name, changes,
            [=, &db] {
                create_customers(db, "customers", rows);
                db.run(std::string("SELECT cdc_scd.track('customers', context => ") + (records ? "true)" : "false)"));
            },
            [=, &db] { return db.time_each(update, KeyDealer(rows).deal(changes)); },
            [=, &db] {
                db.expect("SELECT count(*) FROM customers_changes", 2 * changes);
                if (records)
                    db.expect("SELECT count(*) FROM customers_changes WHERE _context->>'user' = id::text",
                              sets ? 2 * changes : 0);
                db.run("SELECT cdc_scd.untrack('customers', drop_changes => true); DROP TABLE customers");
            }};
}

} // namespace

void context_section(Database &db, const Options &options)
{
    run_race(db, options,
             {"context",
              9 * options.many_rounds(),
              {contender(db, options, "neither", false, false), contender(db, options, "recorded", true, false),
               contender(db, options, "set", false, true), contender(db, options, "set and recorded", true, true)}});
}

} // namespace bench
