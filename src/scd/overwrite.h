// The fold for a type 2 flow with overwritten columns.
//
// The simple way is to fold, and then update all of a key's periods. That writes some twice, and others for nothing.
// But only the end of the walk tells the latest values. So a first walk finds them, and writes nothing.
#pragma once

#include "scd/fold.h"

namespace cdc::scd {

class Overwriter {
public:
    Overwriter(const Rules &rules, Cells &cells, Stored &stored, Changes &changes, Truncates truncates);

    void fold_key(RepeatableEvents &events);

private:
    struct NoChanges final : Changes {
        void insert_row(const TargetRow &) override {}
        void update_row(const TargetRow &) override {}
        void move_row(const TargetRow &) override {}
        void delete_row(RowId) override {}
        void remember(const Memo &) override {}
        void forget(RowId) override {}
    };

    bool is_outdated(const TargetRow &row, Row latest);

    const Rules &rules_;
    Columns columns_;
    Stored &stored_;
    Changes &changes_;
    NoChanges no_changes_;
    Fold trial_;
    Fold fold_;
    RowCopy overwritten_;
};

} // namespace cdc::scd
