// Gives a key's current row the values of columns that are new to it, in place. That is no event: it makes no period
// and has no instant. The memos since the row began get them too, or a later walk would find a change there.
#pragma once

#include "scd/ports.h"
#include "scd/rules.h"

namespace cdc::scd {

class Filler {
public:
    Filler(const Rules &rules, Cells &cells, Stored &stored, Changes &changes);

    // `filled` says for each column whether it is taken from `values`, and `set_at` the sequence of the event that set
    // it, where that is known. Later events that leave the column as it is go on doing so.
    void fill_key(Row values, const bool *filled, const Row *set_at = nullptr);

private:
    const Rules &rules_;
    Columns columns_;
    Stored &stored_;
    Changes &changes_;
    RowCopy result_;
    RowCopy start_;
};

} // namespace cdc::scd
