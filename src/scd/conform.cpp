#include "scd/conform.h"

#include <utility>

#include "scd/state.h"

namespace cdc::scd {

Conformer::Conformer(const Rules &rules, Cells &cells, Stored &stored, Changes &changes)
    : rules_(rules), columns_(rules.values(cells)), stored_(stored), changes_(changes), seeder_(rules, cells, changes),
      overwritten_(columns_)
{
}

void Conformer::conform_key(Row last, const bool *ceasing)
{
    const Columns instant = rules_.instant(*columns_.cells);
    bool is_first = !rules_.history_from;
    for (const TargetRow *row = stored_.first_row(); row != nullptr; row = stored_.next_row()) {
        columns_.cells->allow_cancel();
        TargetRow wanted = *row;
        const bool backdates = std::exchange(is_first, false) && rules_.first_start &&
                               instant.compare_first(*rules_.first_start, row->from) < 0;
        if (backdates) {
            wanted.from = *rules_.first_start;
            seeder_.remember_start(*row, stored_);
        }
        rules_.overwrite(row->values, last, overwritten_);
        wanted.values = overwritten_.row();
        if (!columns_.identical(row->values, wanted.values))
            changes_.update_row(wanted);
        else if (backdates)
            changes_.move_row(wanted);
    }
    if (ceasing != nullptr && rules_.recall != Recall::Nothing)
        overwrite_memos(last, ceasing);
}

void Conformer::overwrite_memos(Row last, const bool *ceasing)
{
    for (const Memo *stored = stored_.first_memo_from(std::nullopt); stored != nullptr; stored = stored_.next_memo()) {
        columns_.cells->allow_cancel();
        overwritten_.assign_each([&](int column) { return ceasing[column] ? last : stored->values; });
        if (Memo memo = *stored; has_values(rules_, memo) && !columns_.identical(memo.values, overwritten_.row())) {
            memo.values = overwritten_.row();
            changes_.forget(memo.id);
            changes_.remember(memo);
        }
    }
}

} // namespace cdc::scd
