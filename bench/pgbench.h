// Runs pgbench, for the races that need many clients.
#pragma once

#include "database.h"

namespace bench {

// `settings` are options for the server, such as "-c search_path=trial". Returns what pgbench printed.
std::string pgbench(const Database &db, const std::string &settings, const std::string &arguments);

// The seconds that the clients take, once connected, for so many prepared transactions each. Without a script, those
// are TPC-B-like.
double time_clients(const Database &db, const std::string &settings, int clients, long each,
                    const std::string &script = "");

} // namespace bench
