// Runs writers and operators against an empty database that has the extension, then audits the result.
//
// usage: stress conninfo=TEXT [seed=N] [seconds=N] [writers=N] [pauses=PERCENT] [outages=1] [interrupts=1]
//
// It stops after that many seconds, or at the end of its input. It answers each line of input with the number of
// commits so far. At the end it prints its counts, a "name number" to a line, and any failures to standard error.

#include "audit.h"
#include "bank.h"
#include "operators.h"
#include "writer.h"

#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <list>
#include <thread>

namespace stress {
namespace {

Options parse_options(const std::vector<std::string> &arguments)
{
    Options options;
    for (const std::string &argument : arguments) {
        const std::string name = argument.substr(0, argument.find('='));
        const std::string value = argument.substr(argument.find('=') + 1);
        if (name == "conninfo")
            options.conninfo = value;
        else if (name == "seed")
            options.seed = std::stoul(value);
        else if (name == "seconds")
            options.seconds = std::stoi(value);
        else if (name == "writers")
            options.writers = std::stoi(value);
        else if (name == "pauses")
            options.pauses = std::stoi(value);
        else if (name == "outages")
            options.outages = std::stoi(value) != 0;
        else if (name == "interrupts")
            options.interrupts = std::stoi(value) != 0;
        else
            throw std::invalid_argument("unknown option " + name);
    }
    if (options.conninfo.empty())
        throw std::invalid_argument("conninfo is required");
    return options;
}

void answer_until_the_end(Shared &shared)
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(shared.options.seconds);
    while (!shared.stopping && std::chrono::steady_clock::now() < deadline) {
        pollfd input{STDIN_FILENO, POLLIN, 0};
        char letter = 0;
        if (poll(&input, 1, 100) <= 0)
            continue;
        if (read(STDIN_FILENO, &letter, 1) <= 0)
            break;
        if (letter == '\n')
            std::cout << shared.committed << '\n' << std::flush;
    }
    shared.stopping = true;
}

Record run_actors(Shared &shared)
{
    std::list<Actor> actors;
    std::vector<std::thread> threads;
    const auto start = [&](const char *name, const Actor::Step &step) {
        Actor &actor = actors.emplace_back(shared, name, actors.size() + 1);
        threads.emplace_back([&actor, step] { actor.repeat(step); });
    };
    for (int i = 0; i < shared.options.writers; i++)
        start("writer", transfer_money);
    start("applier", apply_or_purge);
    start("applier", apply_or_purge);
    start("flow maker", try_passing_flow);
    start("migrator", migrate);
    start("version reader", note_final_versions);
    if (shared.options.interrupts)
        start("interrupter", interrupt_someone);

    answer_until_the_end(shared);
    for (std::thread &thread : threads)
        thread.join();
    Record record;
    for (const Actor &actor : actors)
        record.add(actor.record);
    return record;
}

bool run(const Options &options)
{
    Shared shared{options};
    {
        Connection db(options.conninfo, "setup");
        create_bank(db);
    }
    Actor auditor(shared, "auditor", 0);
    auditor.record = run_actors(shared);
    try {
        audit(auditor);
    } catch (const pq::Error &error) {
        auditor.record.failures.push_back(std::string("audit: ") + error.what());
    }

    for (const auto &[name, count] : auditor.record.counts)
        std::cout << name << ' ' << count << '\n';
    for (const std::string &failure : auditor.record.failures)
        std::cerr << failure << '\n';
    return auditor.record.failures.empty();
}

} // namespace
} // namespace stress

int main(int count, char **arguments)
{
    try {
        return stress::run(stress::parse_options({arguments + 1, arguments + count})) ? 0 : 1;
    } catch (const std::exception &error) {
        std::cerr << "stress: " << error.what() << '\n';
        return 2;
    }
}
