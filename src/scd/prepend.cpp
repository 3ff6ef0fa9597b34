#include "scd/prepend.h"

#include <algorithm>

namespace cdc::scd {

Prepender::Prepender(const Rules &rules, Cells &cells, Stored &stored, Changes &changes, Truncates truncates)
    : rules_(rules), instant_(rules.instant(cells)), stored_(stored), changes_(changes), truncates_(truncates),
      seeder_(rules, cells, changes), first_(rules, cells), held_(rules, cells)
{
}

void Prepender::prepend_key(KeyPeriods &periods, std::optional<Value> lacking_at)
{
    first_.clear();
    bool was_backdated = false;
    if (const TargetRow *first = stored_.first_row()) {
        was_backdated = take_first(*first);
        lacking_at.reset();
    }
    const std::optional<Value> limit = first_ ? first_->from : lacking_at;
    while (const TargetRow *period = periods.next()) {
        instant_.cells->allow_cancel();
        if (limit && !before(period->from, *limit))
            periods.pass_over(KeyPeriods::Why::Covered);
        else if (has_expired(*period))
            periods.pass_over(KeyPeriods::Why::Expired);
        else
            take(*period, lacking_at);
    }

    // A period that brings a surrogate key must stay a row, as facts refer to it.
    if (held_ && first_ && !held_->number && !before(*held_->to, first_->from) &&
        is_unchanged(rules_, *instant_.cells, *held_, *first_)) {
        join_first();
    } else if (held_) {
        if (was_backdated)
            changes_.move_row(*first_);
        write_held(first_ ? std::optional(first_->from) : std::nullopt);
    }
    held_.clear();
}

// An open period of a key that has none may have ended, and expired, since the history was made.
bool Prepender::has_expired(const TargetRow &period) const
{
    const bool ends_at_first = first_ && (!period.to || before(first_->from, *period.to));
    return rules_.history_from &&
           before(ends_at_first ? first_->from : period.to.value_or(period.from), *rules_.history_from);
}

// Sets first_, with its event's own start if it was backdated and the ledger tells that. Returns whether it does.
bool Prepender::take_first(TargetRow first)
{
    first_.assign(first);
    if (!rules_.first_start || rules_.recall != Recall::Everything)
        return false;
    const Memo *memo = stored_.first_memo_from(first.from);
    while (memo != nullptr && !before(first.from, memo->sequence.values[0]))
        memo = stored_.next_memo();
    const TargetRow shown = first;
    bool has_moved = false;
    for (; is_backdated(rules_, *instant_.cells, shown, memo); memo = stored_.next_memo()) {
        instant_.cells->allow_cancel();
        first.from = memo->sequence.values[0];
        first_.assign(first);
        has_moved = true;
    }
    return has_moved;
}

void Prepender::take(TargetRow period, std::optional<Value> lacking_at)
{
    if (first_ && (!period.to || before(first_->from, *period.to)))
        period.to = first_->from;
    const bool outlasts_key = lacking_at && (!period.to || before(*lacking_at, *period.to));
    if (outlasts_key)
        period.to.reset();

    std::optional<Value> removal = first_removal_in(period);
    if (outlasts_key && (!removal || before(*lacking_at, *removal)))
        removal = lacking_at;
    if (!removal || period.deleted || rules_.deletes == Deletes::Ignore) {
        put(period);
        return;
    }

    TargetRow marked = period;
    period.to = removal;
    put(period);
    if (rules_.deletes == Deletes::Mark) {
        marked.from = *removal;
        marked.deleted = true;
        marked.number.reset();
        put(marked);
    }
}

// Before its first period, all that the flow can remember of a key is that it was deleted or truncated.
std::optional<Value> Prepender::first_removal_in(const TargetRow &period)
{
    std::optional<Value> removal;
    const Memo *memo = rules_.recall == Recall::Nothing ? nullptr : stored_.first_memo_from(period.from);
    // The period is the later arrival.
    for (; memo != nullptr && !before(period.from, memo->sequence.values[0]); memo = stored_.next_memo())
        changes_.forget(memo->id);
    if (memo != nullptr)
        removal = memo->sequence.values[0];

    const Row *end = truncates_.sequences + truncates_.count;
    const Row *truncate = std::partition_point(truncates_.sequences, end,
                                               [&](Row sequence) { return !before(period.from, sequence.values[0]); });
    if (truncate != end && (!removal || before(truncate->values[0], *removal)))
        removal = truncate->values[0];
    return removal && (!period.to || before(*removal, *period.to)) ? removal : std::nullopt;
}

void Prepender::put(const TargetRow &period)
{
    write_held(period.from);
    held_.assign(period);
}

void Prepender::write_held(std::optional<Value> next_start)
{
    if (!held_)
        return;
    changes_.insert_row(*held_);
    seeder_.seed(*held_, held_->to && next_start && !before(*held_->to, *next_start));
}

// The event that began the first period no longer begins one, so the ledger must tell of it.
void Prepender::join_first()
{
    TargetRow joined = *first_;
    joined.from = held_->from;
    changes_.move_row(joined);
    seeder_.seed(*held_, true);
    const bool null = false;
    if (seeder_.remember_start(*first_, stored_))
        changes_.remember({MemoKind::Before, held_->deleted, held_->values, Row{&first_->from, &null}, {}});
}

} // namespace cdc::scd
