// Measures one section on the server that the PG* variables name. scripts/bench runs it and reports the samples.
#include "sections.h"

#include <cstdio>
#include <stdexcept>

namespace bench {
namespace {

using Section = void (*)(Database &, const Options &);

Section find_section(const std::string &name)
{
    const std::map<std::string, Section> sections = {
        {"capture", capture_section}, {"tpcb", tpcb_section},     {"type2", type2_section},
        {"type1", type1_section},     {"load", load_section},     {"snapshot", snapshot_section},
        {"late", late_section},       {"growth", growth_section}, {"depth", depth_section},
        {"batch", batch_section},     {"hotkey", hotkey_section}, {"idle", idle_section},
        {"steady", steady_section},   {"health", health_section}, {"large", large_section},
        {"views", views_section},     {"facts", facts_section},   {"existing", existing_section},
        {"context", context_section}, {"expiry", expiry_section}, {"clients", clients_section},
        {"cold", cold_section},       {"hashed", hashed_section}, {"monthly", monthly_section},
        {"ddl", ddl_section}};
    auto found = sections.find(name);
    if (found == sections.end())
        throw std::runtime_error("there is no section " + name);
    return found->second;
}

void run_section(const std::string &name, const Options &options)
{
    Section section = find_section(name);
    std::string database = "cdc_scd_bench_" + name;

    Database server("");
    server.run("DROP DATABASE IF EXISTS " + database);
    server.run("CREATE DATABASE " + database + " TEMPLATE template0");
    server.run("CHECKPOINT");
    {
        Database db(database);
        db.run("CREATE EXTENSION cdc_scd");
        section(db, options);
    }
    if (!options.keep)
        server.run("DROP DATABASE " + database);
}

} // namespace
} // namespace bench

int main(int argc, char **argv)
{
    try {
        if (argc != 6)
            throw std::runtime_error("usage: measure SECTION SCALE ROUNDS CONTENDER|'' keep|drop");
        bench::run_section(argv[1], {std::stod(argv[2]), std::stoi(argv[3]), argv[4], std::string(argv[5]) == "keep"});
        return 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
