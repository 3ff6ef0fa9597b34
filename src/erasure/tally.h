// What an erasure did to each table, in the order in which it reached them.
#pragma once

#include "pg/memory.h"

namespace cdc::erasure {

class Tally {
public:
    struct Entry {
        Oid table;
        int64 rows = 0;
        // It lacks the columns to match, so it may still hold what was to go.
        bool is_missed = false;
    };

    void add(Oid table, int64 rows) { entry_of(table).rows += rows; }
    void miss(Oid table) { entry_of(table).is_missed = true; }
    Span<Entry> entries() const { return entries_; }
    int64 rows() const
    {
        int64 sum = 0;
        for (const Entry &entry : entries_)
            sum += entry.rows;
        return sum;
    }

    // A lost column of which nothing tells whether it was made from a replaced one.
    void note_unreached(const char *column) { add_name_once(unreached_, column); }
    const Vec<const char *> &unreached() const { return unreached_; }
    // A column of match in which another version of a key had a value that was not named, and has lost it too.
    void note_overreach(const char *column) { add_name_once(overreached_, column); }
    const Vec<const char *> &overreached() const { return overreached_; }

private:
    Entry &entry_of(Oid table)
    {
        Entry *known = entries_.find([&](const Entry &entry) { return entry.table == table; });
        return known != nullptr ? *known : entries_.push({table});
    }

    Vec<Entry> entries_;
    Vec<const char *> unreached_;
    Vec<const char *> overreached_;
};

} // namespace cdc::erasure
