#include "actor.h"

#include "text.h"

#include <chrono>
#include <thread>

namespace stress {
namespace {

constexpr size_t most_failures = 5;

} // namespace

Actor::Actor(Shared &run, const std::string &name, uint32_t index)
    : shared(run), db(run.options.conninfo, "stress " + name), name_(name), random_(run.options.seed * 1000 + index)
{
}

bool Actor::is_injected(const pq::Error &error) const
{
    return shared.options.interrupts ? error.lost || error.is_cancel() : error.lost && shared.options.outages;
}

void Actor::repeat(const Step &step)
{
    while (!shared.stopping) {
        try {
            step(*this);
        } catch (const pq::Error &error) {
            if (is_injected(error))
                count(error.lost ? "lost_connections" : "cancels");
            else
                record.failures.push_back(text(name_, ": ", error.sqlstate, " ", error.what()));
        } catch (const std::exception &error) {
            record.failures.push_back(text(name_, ": ", error.what()));
        }
        if (record.failures.size() >= most_failures)
            shared.stopping = true;
    }
}

void Actor::pause(int up_to_milliseconds)
{
    std::this_thread::sleep_for(std::chrono::microseconds(below(up_to_milliseconds * 10) * shared.options.pauses));
}

} // namespace stress
