// The tables and the lasting flows. Money moves between accounts in three books, and each move is in the journal.
#pragma once

#include "connection.h"

#include <array>

namespace stress {

constexpr int accounts_per_book = 100;
constexpr int opening_balance = 1000;

// Writers lock in this order. The first is migrated, the second is partitioned, and the third keeps all its changes.
constexpr std::array<const char *, 3> books{"checking", "savings", "loans"};
// Shaped like a book, but holds no money, and is tracked only while a passing flow reads it.
constexpr const char *visits = "visits";

constexpr std::array<const char *, 9> lasting_flows{"checking_history", "savings_history",  "loans_history",
                                                    "checking_latest",  "savings_previous", "checking_stream",
                                                    "journal_stream",   "journal_history",  "holdings_history"};

void create_bank(Connection &db);

} // namespace stress
