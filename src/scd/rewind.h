// Takes a key's rows back to what they were just before an instant. Its memos from then on are the caller's to remove.
#pragma once

#include "scd/state.h"

namespace cdc::scd {

class Rewinder {
public:
    Rewinder(const Rules &rules, Cells &cells, Stored &stored, Changes &changes);

    void rewind_key(Value instant);

private:
    void rewind_periods(Value instant, const Memo *memo);
    void restore_last(const TargetRow &last, Value instant, const Memo *memo);
    void rewind_single_row(Value instant, const Memo *memo);

    const Rules &rules_;
    Columns values_;
    Columns instant_;
    Stored &stored_;
    Changes &changes_;
    State state_;
    RowCopy overwritten_;
};

} // namespace cdc::scd
