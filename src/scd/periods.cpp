#include "scd/periods.h"

namespace cdc::scd {

RowHolder::RowHolder(const Rules &rules, Cells &cells)
    : has_period_(rules.type == Type::History), values_(rules.values(cells)), from_(rules.instant(cells)),
      to_(rules.instant(cells)), changed_by_(rules.cause(cells)), closed_by_(rules.cause(cells))
{
}

void RowHolder::assign(const TargetRow &from)
{
    held_ = true;
    row_ = from;
    values_.assign(from.values);
    row_.values = values_.row();
    changed_by_.assign(from.changed_by);
    row_.changed_by = changed_by_.row();
    closed_by_.assign(from.closed_by);
    row_.closed_by = closed_by_.row();
    if (!has_period_)
        return;
    from_.assign(from.from);
    row_.from = from_.first();
    if (from.to) {
        to_.assign(*from.to);
        row_.to = to_.first();
    }
}

Periods::Periods(const Rules &rules, Cells &cells, Stored &stored, Changes &changes)
    : rules_(rules), has_retired_(rules.has_retired()), values_(rules.values(cells)), instant_(rules.instant(cells)),
      inheriting_(values_), overwritten_(values_), stored_(stored), changes_(changes), current_(rules, cells),
      parked_(rules, cells), stretch_start_(rules.instant(cells)), claimed_(rules, cells)
{
}

const TargetRow *Periods::resume(Value instant, const TargetRow *last, const Memo *memo, Row latest)
{
    latest_ = latest;
    const bool late = last != nullptr && instant_.compare_first(last->from, instant) >= 0;
    const TargetRow *earlier = late ? stored_.last_row_before(instant) : last;
    const bool is_within = earlier != nullptr && (!earlier->to || instant_.compare_first(*earlier->to, instant) >= 0);
    is_before_first_ = earlier == nullptr ? last == nullptr || !rules_.history_from
                                          : is_within && is_backdated(rules_, *values_.cells, *earlier, memo);
    stretch_open_ = is_within && !is_before_first_;
    if (is_within) {
        current_.assign(*earlier);
        current_claimed_ = stretch_open_;
    }
    if (stretch_open_) {
        stretch_start_.assign(earlier->from);
        stretch_claim_ = Claim::EqualToCurrent;
    }
    set_upcoming(late ? stored_.first_row_from(instant) : nullptr);
    return stretch_open_ ? &*current_ : nullptr;
}

bool Periods::backdates(Value instant) const
{
    return is_before_first_ && rules_.first_start && instant_.compare_first(*rules_.first_start, instant) < 0;
}

void Periods::set_upcoming(const TargetRow *row)
{
    // A damaged row that ends before it begins would turn the walk backwards.
    while (row != nullptr && row->to && instant_.compare_first(*row->to, row->from) <= 0)
        row = stored_.next_row();
    upcoming_ = row;
}

std::optional<Value> Periods::next_instant() const
{
    const std::optional<Value> end = current_ ? current_->to : std::nullopt;
    if (upcoming_ != nullptr && (!end || instant_.compare_first(upcoming_->from, *end) < 0))
        return upcoming_->from;
    return end;
}

const TargetRow *Periods::starting_at(Value instant) const
{
    return upcoming_ != nullptr && same(upcoming_->from, instant) ? upcoming_ : nullptr;
}

bool Periods::ends_at(Value instant) const
{
    return current_ && current_->to && same(*current_->to, instant);
}

bool Periods::parts_equal_periods(Value instant) const
{
    const TargetRow *next = ends_at(instant) ? starting_at(instant) : nullptr;
    return next != nullptr && is_unchanged(rules_, *values_.cells, *current_, *next);
}

void Periods::advance(Value instant, const State &before, const State &after, bool boundary)
{
    if (boundary && stretch_open_)
        close_stretch(before, instant, after.cause());

    const TargetRow *starting = starting_at(instant);
    if (starting != nullptr || ends_at(instant))
        leave_current();
    if (starting != nullptr) {
        current_.assign(*starting);
        current_claimed_ = false;
        set_upcoming(stored_.next_row());
    }

    if (boundary && after.present()) {
        stretch_open_ = true;
        stretch_start_.assign(backdates(instant) ? *rules_.first_start : instant);
        is_before_first_ = false;
        stretch_claim_ = Claim::None;
    }
    const bool seeking = stretch_open_ && (stretch_claim_ == Claim::None || stretch_claim_ == Claim::SameStart);
    if (seeking && current_ && !current_claimed_ && after.continues(current_->values, current_->deleted))
        claim_current();
}

void Periods::finish(const State &last)
{
    if (stretch_open_)
        close_stretch(last, std::nullopt, {});
    leave_current();
}

void Periods::claim_current()
{
    if (stretch_claim_ == Claim::SameStart)
        changes_.delete_row(claimed_->id);
    if (parked_)
        changes_.insert_row(*parked_);
    parked_.clear();
    current_claimed_ = true;
    stretch_claim_ = Claim::EqualToCurrent;
}

void Periods::close_stretch(const State &last, std::optional<Value> end, Row closed_by)
{
    TargetRow stretch;
    if (latest_)
        rules_.overwrite(last.values(), latest_, overwritten_);
    stretch.values = latest_ ? overwritten_.row() : last.values();
    stretch.deleted = last.deleted();
    stretch.from = stretch_start_.first();
    stretch.to = end;
    stretch.changed_by = last.cause();
    stretch.closed_by = closed_by;
    stretch_open_ = false;

    if (stretch_claim_ == Claim::EqualToCurrent)
        overwrite(*current_, stretch);
    else if (stretch_claim_ != Claim::None)
        overwrite(*claimed_, stretch);
    else if (current_ && !current_claimed_ && same(current_->from, stretch.from))
        parked_.assign(stretch);
    else
        changes_.insert_row(stretch);
    stretch_claim_ = Claim::None;
}

void Periods::leave_current()
{
    if (!current_)
        return;

    if (current_claimed_) {
        if (stretch_open_ && stretch_claim_ == Claim::EqualToCurrent) {
            claimed_.assign(*current_);
            stretch_claim_ = Claim::Equal;
        }
    } else if (parked_) {
        overwrite(*current_, *parked_);
    } else if (stretch_open_ && stretch_claim_ == Claim::None && same(stretch_start_.first(), current_->from)) {
        claimed_.assign(*current_);
        stretch_claim_ = Claim::SameStart;
    } else {
        changes_.delete_row(current_->id);
    }
    parked_.clear();
    current_.clear();
}

void Periods::overwrite(const TargetRow &stored, TargetRow wanted)
{
    wanted.id = stored.id;
    if (has_retired_) {
        // A partial update inherited its retired values, and would not if it were folded now.
        const bool inherits = rules_.inherits && same(stored.from, wanted.from);
        inheriting_.assign_each([&](int column) {
            const ColumnRule &rule = rules_.columns[column];
            const bool stays = rule.retired && (rule.overwrites || (inherits && wanted.values.nulls[column]));
            return stays ? stored.values : wanted.values;
        });
        wanted.values = inheriting_.row();
    }
    const bool same_end = stored.to && wanted.to ? same(*stored.to, *wanted.to) : !stored.to && !wanted.to;
    const Columns cause = rules_.cause(*values_.cells);
    if (stored.deleted != wanted.deleted || !values_.identical(stored.values, wanted.values) ||
        !cause.identical(stored.changed_by, wanted.changed_by))
        changes_.update_row(wanted);
    else if (!same_end || (wanted.to && !cause.identical(stored.closed_by, wanted.closed_by)) ||
             !same(stored.from, wanted.from))
        changes_.move_row(wanted);
}

} // namespace cdc::scd
