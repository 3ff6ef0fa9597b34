// Takes a stream's events in order, and prints each as a line of JSON. Ends when the stream is empty.
// To build and run it, with pq.h in the same directory:
//
//   g++ -std=c++17 -I"$(pg_config --includedir)" consumer.cpp -L"$(pg_config --libdir)" -lpq -o consumer
//   ./consumer 'dbname=shop' order_events
//
// Events are deleted in a transaction that commits only once they are delivered. So none is lost, but a crash between
// the two repeats some: the receiver knows them by (_commit_version, _ordinal).

#include "pq.h"

#include <iostream>

namespace {

// The oldest 1,000 events and the rest of the last one's version, so that a transaction is never delivered in part.
std::string taking_query(const std::string &stream)
{
    const std::string oldest = "SELECT _commit_version FROM " + stream + " ORDER BY 1 LIMIT 1000";
    const std::string last = "SELECT max(_commit_version) FROM (" + oldest + ") oldest";
    return "WITH taken AS (DELETE FROM " + stream + " WHERE _commit_version <= (" + last + ") RETURNING *) " +
           "SELECT to_jsonb(taken.*) FROM taken ORDER BY _commit_version, _ordinal";
}

void deliver(const pq::Rows &events)
{
    for (const auto &event : events)
        std::cout << event[0] << '\n';
    if (!std::cout.flush())
        throw std::runtime_error("cannot write the events");
}

void consume(const char *conninfo, const char *stream)
{
    pq::Connection db(conninfo);
    const std::string take = taking_query(db.value("SELECT $1::regclass", stream));
    for (bool more = true; more;) {
        db.run("BEGIN");
        const pq::Rows events = db.rows(take);
        deliver(events);
        db.run("COMMIT");
        more = !events.empty();
    }
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 3) {
        std::cerr << "usage: consumer CONNINFO STREAM\n";
        return 2;
    }
    try {
        consume(argv[1], argv[2]);
        return 0;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
