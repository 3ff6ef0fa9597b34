#include "scd/fill.h"

#include "scd/state.h"

namespace cdc::scd {

Filler::Filler(const Rules &rules, Cells &cells, Stored &stored, Changes &changes)
    : rules_(rules), columns_(rules.values(cells)), stored_(stored), changes_(changes), result_(columns_),
      start_(rules.instant(cells))
{
}

void Filler::fill_key(Row values, const bool *filled)
{
    const auto fill = [&](Row &row) {
        result_.assign_each([&](int column) { return filled[column] ? values : row; });
        const bool differs = !columns_.identical(row, result_.row());
        row = result_.row();
        return differs;
    };

    const TargetRow *last = stored_.last_row();
    if (last == nullptr || last->to)
        return;
    if (TargetRow row = *last; fill(row.values))
        changes_.update_row(row);
    if (rules_.recall == Recall::Nothing)
        return;

    std::optional<Value> start;
    if (rules_.type == Type::History) {
        start_.assign(last->from);
        start = start_.first();
    }
    for (const Memo *stored = stored_.first_memo_from(start); stored != nullptr; stored = stored_.next_memo()) {
        columns_.cells->allow_cancel();
        const bool is_of_earlier_row =
            start && stored->kind == MemoKind::Before &&
            rules_.instant(*columns_.cells).compare_first(stored->sequence.values[0], *start) == 0;
        if (Memo memo = *stored; has_values(rules_, memo) && !is_of_earlier_row && fill(memo.values)) {
            changes_.forget(memo.id);
            changes_.remember(memo);
        }
    }
}

} // namespace cdc::scd
