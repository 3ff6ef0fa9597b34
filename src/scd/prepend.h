// Type 2: puts older periods before a key's first one. Unlike late events, they come one for one, equal or not.
#pragma once

#include "scd/periods.h"
#include "scd/seed.h"

namespace cdc::scd {

class Prepender {
public:
    Prepender(const Rules &rules, Cells &cells, Stored &stored, Changes &changes, Truncates truncates);

    // `lacking_at` is an instant at which a key with no stored period is known not to exist. Reads all the periods.
    void prepend_key(KeyPeriods &periods, std::optional<Value> lacking_at);

private:
    bool has_expired(const TargetRow &period) const;
    bool take_first(TargetRow first);
    void take(TargetRow period, std::optional<Value> lacking_at);
    std::optional<Value> first_removal_in(const TargetRow &period);
    void put(const TargetRow &period);
    void write_held(std::optional<Value> next_start);
    void join_first();
    bool before(Value a, Value b) const { return instant_.compare_first(a, b) < 0; }

    const Rules &rules_;
    Columns instant_;
    Stored &stored_;
    Changes &changes_;
    Truncates truncates_;
    Seeder seeder_;
    RowHolder first_;
    // A period is written once the start of the next is known.
    RowHolder held_;
};

} // namespace cdc::scd
