#include "database.h"

#include <chrono>
#include <stdexcept>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start)
{
    return std::chrono::duration<double>(Clock::now() - start).count();
}

} // namespace

std::string fill(std::string text, const Names &names)
{
    for (const auto &[name, value] : names) {
        std::string marker = "{" + name + "}";
        for (size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at + value.size()))
            text.replace(at, marker.size(), value);
    }
    return text;
}

Database::Database(const std::string &name) : pq::Connection(name)
{
    run("SET client_min_messages = warning; SET synchronous_commit = off; SET TimeZone = 'UTC'");
}

void Database::expect(const std::string &sql, const std::string &expected)
{
    std::string found = value(sql);
    if (found != expected)
        throw std::runtime_error("wrong result: " + found + ", not " + expected + ", from: " + sql);
}

double Database::time(const std::string &sql)
{
    Clock::time_point start = Clock::now();
    run(sql);
    return seconds_since(start);
}

double Database::time_each(const std::string &sql, const std::vector<std::string> &arguments)
{
    prepare(sql);
    Clock::time_point start = Clock::now();
    for (const std::string &argument : arguments)
        run_prepared(argument);
    return seconds_since(start);
}

} // namespace bench
