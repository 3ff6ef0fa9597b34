// A connection that comes back by itself after the server has gone away.
#pragma once

#include "../../examples/pq.h"

#include <optional>

namespace stress {

// An error is thrown with its transaction rolled back.
class Connection {
public:
    Connection(std::string conninfo, std::string name) : conninfo_(std::move(conninfo)), name_(std::move(name)) {}

    pq::Rows run(const std::string &sql);
    std::string value(const std::string &sql) { return run(sql).at(0).at(0); }
    void copy(const std::string &table, const std::string &lines);

private:
    pq::Connection &open();
    [[noreturn]] void roll_back_and_throw(pq::Error error);

    std::string conninfo_;
    std::string name_;
    std::optional<pq::Connection> current_;
};

} // namespace stress
