// Writes the memos for rows that no event of the flow made, so that the fold takes each as an event of its own.
#pragma once

#include "scd/ports.h"
#include "scd/rules.h"

namespace cdc::scd {

class Seeder {
public:
    Seeder(const Rules &rules, Cells &cells, Changes &changes);

    // Whether seed does anything under these rules.
    static bool is_needed(const Rules &rules);
    // `meets_next` says whether the key's next period starts where this one ends.
    void seed(const TargetRow &row, bool meets_next);
    // Under Recall::LastInstant, for a key with no memo: remembers the sequence that its live row shows.
    void remember_latest(const TargetRow &row);

    // For a stored period that is about to start earlier, and so no longer to stand for the event that began it.
    // Returns false if no later event can need to know of that.
    bool remember_start(const TargetRow &period, Stored &stored);

private:
    Row held_sequence(const TargetRow &row);
    void seed_period(const TargetRow &row, bool meets_next);
    void seed_single_row(const TargetRow &row);

    const Rules &rules_;
    Columns sequence_columns_;
    Changes &changes_;
    RowCopy sequence_;
    RowCopy earlier_;
};

} // namespace cdc::scd
