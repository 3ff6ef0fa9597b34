#include "scd/fill.h"

#include "scd/state.h"

namespace cdc::scd {

Filler::Filler(const Rules &rules, Cells &cells, Stored &stored, Changes &changes)
    : rules_(rules), columns_(rules.values(cells)), stored_(stored), changes_(changes), result_(columns_),
      start_(rules.instant(cells))
{
}

void Filler::fill_key(Row values, const bool *filled, const Row *set_at)
{
    const Columns sequence = rules_.sequence(*columns_.cells);
    const auto fill = [&](Row &row, const Memo *event) {
        result_.assign_each([&](int column) {
            const bool passes_on = event != nullptr && set_at != nullptr && set_at[column] &&
                                   rules_.keeps(column, event->values, event->omitted) &&
                                   sequence.compare(event->sequence, set_at[column]) > 0;
            return filled[column] && !passes_on ? values : row;
        });
        const bool differs = !columns_.identical(row, result_.row());
        row = result_.row();
        return differs;
    };

    const TargetRow *last = stored_.last_row();
    if (last == nullptr || last->to)
        return;
    if (TargetRow row = *last; fill(row.values, nullptr))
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
        const bool is_at_start = start && sequence.compare_first(stored->sequence.values[0], *start) == 0;
        const bool is_of_earlier_row = is_at_start && stored->kind == MemoKind::Before;
        // The row before has no value to pass on.
        const Memo *event = stored->kind == MemoKind::Event && !is_at_start ? stored : nullptr;
        if (Memo memo = *stored; has_values(rules_, memo) && !is_of_earlier_row && fill(memo.values, event)) {
            changes_.forget(memo.id);
            changes_.remember(memo);
        }
    }
}

} // namespace cdc::scd
