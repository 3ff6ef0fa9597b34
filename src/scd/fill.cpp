#include "scd/fill.h"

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
        const bool is_event =
            stored->kind == MemoKind::Event || (stored->kind == MemoKind::Opening && rules_.type == Type::History);
        const bool has_values =
            stored->kind == MemoKind::Before || (is_event && !stored->deleted && rules_.recall == Recall::Everything);
        if (Memo memo = *stored; has_values && fill(memo.values)) {
            changes_.forget(memo.id);
            changes_.remember(memo);
        }
    }
}

} // namespace cdc::scd
