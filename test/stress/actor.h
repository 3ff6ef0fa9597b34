// One client of the database: a thread with its own connection, random numbers and record.
#pragma once

#include "connection.h"
#include "record.h"

#include <atomic>
#include <functional>
#include <random>

namespace stress {

struct Options {
    std::string conninfo;
    uint32_t seed = 1;
    int seconds = 60;
    int writers = 4;
    // Scales the pauses of everyone but the writers, in percent.
    int pauses = 100;
    // Connections may be lost.
    bool outages = false;
    // Cancel and terminate the driver's own backends.
    bool interrupts = false;
};

struct Shared {
    Options options;
    std::atomic<bool> stopping{false};
    std::atomic<int64_t> last_number{0};
    std::atomic<int64_t> committed{0};
};

class Actor {
public:
    using Step = std::function<void(Actor &)>;

    Actor(Shared &run, const std::string &name, uint32_t index);

    // Repeats the step until the run ends. Any error that the options do not explain is a failure.
    void repeat(const Step &step);
    bool is_injected(const pq::Error &error) const;

    int below(int limit) { return static_cast<int>(random_() % limit); }
    bool one_in(int times) { return below(times) == 0; }
    template <typename List>
    auto pick(const List &list)
    {
        return list[below(static_cast<int>(list.size()))];
    }
    void pause(int up_to_milliseconds);
    void count(const std::string &what) { record.counts[what]++; }

    Shared &shared;
    Connection db;
    Record record;

private:
    std::string name_;
    std::mt19937 random_;
};

} // namespace stress
