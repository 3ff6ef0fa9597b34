// Type 2: makes periods that the fold did not write keep its rules. The key's first is backdated, and all get the
// overwritten columns of its last.
#pragma once

#include "scd/seed.h"

namespace cdc::scd {

class Conformer {
public:
    Conformer(const Rules &rules, Cells &cells, Stored &stored, Changes &changes);

    // `last` has the values of the key's last period. `ceasing` says for each column whether it will no longer be
    // overwritten, or is null. The ledger then forgets its earlier values, so that no late event brings some back.
    void conform_key(Row last, const bool *ceasing);

private:
    void overwrite_memos(Row last, const bool *ceasing);

    const Rules &rules_;
    Columns columns_;
    Stored &stored_;
    Changes &changes_;
    Seeder seeder_;
    RowCopy overwritten_;
};

} // namespace cdc::scd
