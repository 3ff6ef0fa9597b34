#include "scd/rewind.h"

namespace cdc::scd {

Rewinder::Rewinder(const Rules &rules, Cells &cells, Stored &stored, Changes &changes)
    : rules_(rules), values_(rules.values(cells)), instant_(rules.instant(cells)), stored_(stored), changes_(changes),
      state_(rules, cells), overwritten_(values_)
{
}

void Rewinder::rewind_key(Value instant)
{
    const Memo *memo = rules_.recall == Recall::Nothing ? nullptr : stored_.first_memo_from(instant);
    if (rules_.type == Type::History)
        rewind_periods(instant, memo);
    else
        rewind_single_row(instant, memo);
}

void Rewinder::rewind_periods(Value instant, const Memo *memo)
{
    const TargetRow *last = stored_.last_row_before(instant);
    if (last != nullptr && is_backdated(rules_, *values_.cells, *last, memo))
        changes_.delete_row(last->id);
    else if (last != nullptr)
        restore_last(*last, instant, memo);
    for (const TargetRow *row = stored_.first_row_from(instant); row != nullptr; row = stored_.next_row()) {
        values_.cells->allow_cancel();
        changes_.delete_row(row->id);
    }
}

void Rewinder::restore_last(const TargetRow &last, Value instant, const Memo *memo)
{
    TargetRow restored = last;
    if (!last.to || instant_.compare_first(*last.to, instant) >= 0) {
        restored.to.reset();
        restored.values = values_until(instant_, last, memo);
    } else if (memo != nullptr && memo->kind == MemoKind::Before) {
        rules_.overwrite(last.values, memo->values, overwritten_);
        restored.values = overwritten_.row();
    }
    if (!values_.identical(restored.values, last.values))
        changes_.update_row(restored);
    else if (last.to && !restored.to)
        changes_.move_row(restored);
}

// A row goes if nothing tells what it was before.
void Rewinder::rewind_single_row(Value instant, const Memo *memo)
{
    const TargetRow *stored = stored_.last_row();
    state_.clear();
    state_.assign_cause({});
    if (memo == nullptr && stored != nullptr) {
        state_.assign(*stored);
    } else if (memo != nullptr && memo->kind == MemoKind::Before) {
        state_.assign(memo->values, memo->deleted);
        memo = stored_.next_memo();
        state_.assign_previous(memo != nullptr && memo->kind == MemoKind::Previous ? memo->values : Row{});
    }
    if (state_.present() && rules_.held_sequence != nullptr) {
        const int column = rules_.held_sequence[0];
        if (!state_.values().nulls[column] && instant_.compare_first(state_.values().values[column], instant) >= 0)
            state_.clear();
    }
    state_.store_as_single_row(stored, changes_);
}

} // namespace cdc::scd
