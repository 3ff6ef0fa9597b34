// The private memory of a backend on this machine.
#pragma once

#include "database.h"

namespace bench {

// Runs the statement on a new connection, and records its time and that backend's peak of anonymous resident memory.
void record_memory(const Database &db, const std::string &name, const std::string &sql,
                   const std::string &race = "memory");

} // namespace bench
