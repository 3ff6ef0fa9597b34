// The data that every section uses: customers with keys from 1 up, in rows of about 190 bytes.
#pragma once

#include "database.h"

namespace bench {

inline constexpr long million = 1'000'000;
inline constexpr char customer_columns[] = "id, name, email, city, address, tier, balance, updated_at";
inline constexpr char customer_change[] = "balance = balance + 1, updated_at = updated_at + interval '1 second'";

// The columns other than the key, each put in place of {c} in the pattern, as a list.
std::string each_value(const std::string &pattern);

// A query for the customers with keys from 1 to count.
std::string generate_customers(long count);

// Neither has a key when it is a feed.
void create_feed(Database &db, const std::string &table, long rows);
void create_customers(Database &db, const std::string &table, long rows);

// Equal for two FROM clauses that yield the same customers.
std::string digest(Database &db, const std::string &from);
void expect_same_customers(Database &db, const std::string &from, const std::string &reference);

// Deals keys that are spread over the whole table, and repeats none until all have been dealt.
class KeyDealer {
public:
    explicit KeyDealer(long keys);

    std::vector<std::string> deal(long count);
    // Makes the next keys the contents of the table "picked".
    void pick(Database &db, long count);
    // Picks keys, and updates their rows in one transaction.
    void change(Database &db, const std::string &table, long count);
    // The same for the tracked table "customers". Returns the last version before these changes.
    long change_tracked(Database &db, long count);

private:
    long keys;
    long stride;
    long position = 0;
};

} // namespace bench
