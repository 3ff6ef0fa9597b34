// Applying changes to a dimension of a million keys, beside plain SQL that gets the same changes in each round.
#include "apply_sql.h"
#include "customers.h"
#include "dimension.h"
#include "sections.h"

namespace bench {
namespace {

// The table "customers", and the flow whose target "ours" follows it.
struct Fixture {
    Database &db;
    const Options &options;
    KeyDealer dealer;
    int type;
    long checkpoint = 0;
    std::map<std::string, long> applied; // changes, by target

    Fixture(Database &db, const Options &options, int type, const std::string &more = "")
        : db(db), options(options), dealer(options.scaled(million)), type(type)
    {
        create_customers(db, "customers", options.scaled(million));
        db.run(create_flow("ours", "customers", type, more));
        db.run("VACUUM ANALYZE ours");
    }

    void add_target(const std::string &contender, const std::string &target)
    {
        if (options.wants(contender))
            copy_target(db, "ours", target);
    }

    Race race(const std::string &name, long changes, int rounds)
    {
        Race race{name, rounds, {contender("cdc_scd", "ours", changes, [] { return apply_flow("ours"); })}};
        race.before_round = [this, changes] { change(changes); };
        return race;
    }

    Contender contender(const std::string &name, const std::string &target, long changes,
                        const std::function<std::string()> &sql)
    {
        auto check = [this, target, changes] {
            (type == 1 ? check_picked_type1 : check_picked_type2)(db, target, "customers");
            applied[target] += changes;
        };
        return {name, changes, nullptr, [this, sql] { return db.time(sql()); }, check};
    }

    void change(long changes)
    {
        if (db.value("SELECT to_regclass('customers_changes')").empty())
            dealer.change(db, "customers", changes);
        else
            checkpoint = dealer.change_tracked(db, changes);
    }

    void check_whole_targets()
    {
        for (const auto &[target, changes] : applied) {
            if (type == 1)
                expect_same_customers(db, target, "customers");
            else
                check_whole_type2(db, target, "customers", changes);
        }
    }
};

Race type2_race(Fixture &fixture, const std::string &name, long changes, int rounds)
{
    Race race = fixture.race(name, changes, rounds);
    Contender bare = fixture.contender("bare writes", "bare", changes, [] { return bare_writes("bare"); });
    bare.prepare = [&fixture] { fixture.db.run(plan_bare_writes("bare")); };
    race.contenders.push_back(bare);
    race.contenders.push_back(fixture.contender("window SQL", "windowed", changes,
                                                [&fixture] { return window_sql("windowed", fixture.checkpoint); }));
    return race;
}

Contender comparison(Fixture &fixture, long changes)
{
    return fixture.contender("full comparison", "compared", changes, [] { return full_comparison("compared"); });
}

Race type1_race(Fixture &fixture, const std::string &name, long changes, int rounds)
{
    Race race = fixture.race(name, changes, rounds);
    race.contenders.push_back(fixture.contender("ON CONFLICT", "upserted", changes,
                                                [&fixture] { return upsert_sql("upserted", fixture.checkpoint); }));
    return race;
}

} // namespace

void type2_section(Database &db, const Options &options)
{
    Fixture fixture(db, options, 2);
    fixture.add_target("bare writes", "bare");
    fixture.add_target("window SQL", "windowed");
    fixture.add_target("full comparison", "compared");

    // The full comparison is slow, and sweeps the caches for whoever runs next: it gets a short race of its own.
    long few = options.scaled(1'000);
    Race against_full = type2_race(fixture, "type 2, 1,000 changes, beside a full scan", few, options.few_rounds());
    against_full.contenders.push_back(comparison(fixture, few));
    against_full.warm_up = true;
    run_race(db, options, against_full);
    if (fixture.applied.count("compared") > 0)
        check_whole_type2(db, "compared", "customers", fixture.applied.extract("compared").mapped());

    run_race(db, options, type2_race(fixture, "type 2, 1,000 changes", few, options.many_rounds()));
    run_race(db, options, type2_race(fixture, "type 2, 100,000 changes", options.scaled(100'000), options.rounds));
    fixture.check_whole_targets();
}

void type1_section(Database &db, const Options &options)
{
    Fixture fixture(db, options, 1);
    fixture.add_target("ON CONFLICT", "upserted");

    Race small = type1_race(fixture, "type 1, 1,000 changes", options.scaled(1'000), options.many_rounds());
    small.warm_up = true;
    run_race(db, options, small);
    run_race(db, options, type1_race(fixture, "type 1, 100,000 changes", options.scaled(100'000), options.rounds));
    fixture.check_whole_targets();
}

void snapshot_section(Database &db, const Options &options)
{
    Fixture fixture(db, options, 2, ", source_kind => 'snapshot'");
    fixture.add_target("full comparison", "compared");

    long changes = options.scaled(million / 100);
    Race race = fixture.race("snapshot, 1% changed", changes, options.rounds);
    race.contenders.push_back(comparison(fixture, changes));
    run_race(db, options, race);
    fixture.check_whole_targets();
}

} // namespace bench
