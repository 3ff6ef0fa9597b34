#include "connection.h"

#include <chrono>
#include <thread>

namespace stress {
namespace {

constexpr std::chrono::minutes longest_outage{3};

} // namespace

pq::Connection &Connection::open()
{
    const auto deadline = std::chrono::steady_clock::now() + longest_outage;
    while (!current_ || !current_->is_open()) {
        try {
            current_.emplace(conninfo_, name_).ignore_notices();
        } catch (const pq::Error &error) {
            if (std::chrono::steady_clock::now() > deadline)
                throw std::runtime_error(std::string("the server did not come back: ") + error.what());
            // Each refused attempt costs the recovering server a process.
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
        }
    }
    return *current_;
}

void Connection::roll_back_and_throw(pq::Error error)
{
    // The ROLLBACK may be cancelled in its turn, and an empty query shows whether the server is still there.
    do {
        try {
            current_->run(current_->in_transaction() ? "ROLLBACK" : "");
        } catch (const pq::Error &again) {
            error.lost = again.lost;
        }
    } while (current_->in_transaction());
    throw error;
}

pq::Rows Connection::run(const std::string &sql)
{
    try {
        return open().rows(sql);
    } catch (const pq::Error &error) {
        roll_back_and_throw(error);
    }
}

void Connection::copy(const std::string &table, const std::string &lines)
{
    try {
        open().copy(table, lines);
    } catch (const pq::Error &error) {
        roll_back_and_throw(error);
    }
}

} // namespace stress
