// Re-keying a fact table after late events in its dimension, beside an UPDATE that joins all facts.
#include "customers.h"
#include "dimension.h"
#include "sections.h"

namespace bench {
namespace {

constexpr long facts_per_customer = 10;
constexpr long late_events = 100;

// Each customer moves every 120 days, and buys every 36.
const char create_sources[] = R"(
    CREATE TABLE moves (id bigint, city text, since date);
    INSERT INTO moves SELECT id, 'City ' || n, date '2025-01-01' + 120 * n
    FROM generate_series(0, 2) n, generate_series(0, {customers} - 1) id;
    CREATE TABLE sales (id bigint PRIMARY KEY, customer_id bigint, sold_on date, amount numeric);
    INSERT INTO sales SELECT n, n * 7919 % {customers}, date '2025-01-01' + (n * 360 / {facts})::int, n % 1000
    FROM generate_series(0, {facts}::bigint - 1) n;
    CREATE INDEX ON sales (customer_id, sold_on))";

const char create_view[] = R"(
    CREATE VIEW keyed AS SELECT s.*, coalesce(d.sk, -1) AS sk
    FROM sales s LEFT JOIN LATERAL dim_as_of(s.sold_on) d ON d.id = s.customer_id)";

const char send_late_events[] = R"(
    INSERT INTO moves SELECT n * 7907 % {customers}, 'Late ' || n, date '2025-01-02' + (n * 37 % 100 + n % 3 * 120)::int
    FROM generate_series({first}::bigint, {last}) n)";

const char update_from[] = R"(
    UPDATE theirs f SET sk = d.sk FROM dim d
    WHERE d.id = f.customer_id AND d.valid_from <= f.sold_on AND (d.valid_to IS NULL OR f.sold_on < d.valid_to)
          AND f.sk <> d.sk)";

const char count_stale[] = "SELECT count(*) FROM {table} f JOIN keyed k USING (id) WHERE f.sk <> k.sk";

} // namespace

void facts_section(Database &db, const Options &options)
{
    long facts = options.scaled(million);
    Names names{{"facts", std::to_string(facts)}, {"customers", std::to_string(facts / facts_per_customer)}};
    db.run(fill(create_sources, names));
    db.run(create_flow("dim", "moves", 2,
                       R"(, source_kind => 'feed', keys => 'id', sequence_by => 'since', columns => 'city',
                          surrogate_key => 'sk', unknown_member => '{"id": -1}')"));
    db.run(create_view);
    db.run(create_flow("ours", "keyed", 1, ", keys => 'id'"));
    copy_target(db, "ours", "theirs");
    db.run("VACUUM ANALYZE");

    long sent = 0;
    long stale = 0;
    Race race{"re-keying", options.many_rounds()};
    race.warm_up = true;
    race.before_round = [&] {
        names["first"] = std::to_string(sent + 1);
        names["last"] = std::to_string(sent += late_events);
        db.run(fill(send_late_events, names));
        db.run(apply_flow("dim"));
        stale = db.number(fill(count_stale, {{"table", "ours"}}));
        record("re-keying", "cdc_scd", "facts changed", static_cast<double>(stale));
    };
    auto check_ours = [&] {
        db.expect(
            "SELECT last_inserted + last_updated + last_deleted FROM cdc_scd.flows WHERE target = 'ours'::regclass",
            stale);
        db.expect(fill(count_stale, {{"table", "ours"}}), 0);
    };
    race.contenders = {{"cdc_scd", late_events, nullptr, [&] { return db.time(apply_flow("ours")); }, check_ours},
                       {"UPDATE FROM", late_events, nullptr, [&] { return db.time(update_from); },
                        [&] {
                            db.expect(fill(count_stale, {{"table", "theirs"}}), 0);
                        }}};
    run_race(db, options, race);
}

} // namespace bench
