// A connection that times statements and checks their results.
#pragma once

#include "../examples/pq.h"

#include <map>
#include <string>
#include <vector>

namespace bench {

using Names = std::map<std::string, std::string>;

// Replaces each {name} in the text.
std::string fill(std::string text, const Names &names);

class Database : public pq::Connection {
public:
    // The PG* variables choose the server, and the database too if the name is empty.
    explicit Database(const std::string &name);

    long number(const std::string &sql) { return std::stol(value(sql)); }
    void expect(const std::string &sql, const std::string &expected);
    void expect(const std::string &sql, long expected) { expect(sql, std::to_string(expected)); }

    // Both return seconds. The second prepares the statement, then runs it once per argument, each in a transaction.
    double time(const std::string &sql);
    double time_each(const std::string &sql, const std::vector<std::string> &arguments);
};

} // namespace bench
