#include "memory.h"

#include "race.h"

#include <fstream>
#include <future>
#include <stdexcept>

namespace bench {
namespace {

// The kernel keeps a peak only for all resident memory, shared buffers included, so this is sampled.
long private_bytes(int pid)
{
    const std::string label = "RssAnon:";
    std::ifstream status("/proc/" + std::to_string(pid) + "/status");
    for (std::string line; std::getline(status, line);)
        if (line.rfind(label, 0) == 0)
            return 1024 * std::stol(line.substr(label.size()));
    throw std::runtime_error("cannot read the backend's memory: the server must be on this machine, under Linux");
}

} // namespace

void record_memory(const Database &db, const std::string &name, const std::string &sql, const std::string &race)
{
    Database session(db.name());
    int pid = session.backend_pid();
    std::fprintf(stderr, "  memory: %s (backend %d)\n", name.c_str(), pid);
    long peak = private_bytes(pid);
    std::future<double> seconds = std::async(std::launch::async, [&] { return session.time(sql); });
    while (seconds.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready)
        peak = std::max(peak, private_bytes(pid));

    record(race, name, "seconds", seconds.get());
    record(race, name, "peak_bytes", peak);
}

} // namespace bench
