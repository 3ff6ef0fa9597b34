#include "scd/fold.h"

#include <algorithm>
#include <type_traits>

namespace cdc::scd {

static_assert(std::is_trivially_destructible_v<Fold>, "a server error skips destructors");

Fold::Fold(const Rules &rules, Cells &cells, Stored &stored, Changes &changes, Truncates truncates)
    : rules_(rules), cells_(cells), values_(rules.values(cells)), sequence_(rules.sequence(cells)), stored_(stored),
      changes_(changes), truncates_(truncates),
      periods_imply_events_(rules.type == Type::History && rules.sequence_count == 1), overwrites_(rules.overwrites()),
      before_(rules, cells), after_(rules, cells), intake_(rules, cells, after_),
      periods_(rules, cells, stored, changes), start_(rules.instant(cells)), now_(rules.instant(cells)),
      latest_(sequence_), last_event_(sequence_), has_retired_(rules.has_retired()), inheriting_(values_)
{
}

void Fold::fold_key(KeyEvents &events, Row latest_values)
{
    overwriting_ = latest_values;
    const TargetRow *last = stored_.last_row();
    if (last != nullptr && !last->to) {
        after_.assign(*last);
    } else {
        after_.clear(last != nullptr ? last->values : Row{});
        after_.assign_cause(last != nullptr ? last->closed_by : Row{});
    }

    const Row latest = rules_.retime || rules_.recall == Recall::LastInstant ? find_latest(last) : Row{};
    intake_.start(events, latest);
    if (intake_.peek() == nullptr)
        return;

    start_.assign(intake_.peek()->sequence.values[0]);
    resume(start_.first(), last, latest);
    while (step())
        cells_.allow_cancel();

    if (rules_.type == Type::History)
        periods_.finish(after_);
    else
        after_.store_as_single_row(last, changes_);
}

Row Fold::find_latest(const TargetRow *last)
{
    const Memo *memo = rules_.recall == Recall::Nothing ? nullptr : stored_.last_memo();
    if (last != nullptr && rules_.type == Type::History) {
        const Value boundary = last->to.value_or(last->from);
        if (memo == nullptr || sequence_.compare_first(boundary, memo->sequence.values[0]) > 0) {
            const bool null = false;
            latest_.assign_each([&](int column) { return column == 0 ? Row{&boundary, &null} : Row{}; });
            return latest_.row();
        }
    }
    if (memo != nullptr) {
        latest_.assign(memo->sequence);
        return latest_.row();
    }
    if (last == nullptr || rules_.held_sequence == nullptr || last->values.nulls[rules_.held_sequence[0]])
        return {};

    latest_.gather(last->values, rules_.held_sequence);
    return latest_.row();
}

// Sets before_ to the key's state just before `instant`, and puts every cursor there.
void Fold::resume(Value instant, const TargetRow *last, Row latest)
{
    const bool last_instant_only = rules_.recall == Recall::LastInstant;
    memo_ = nullptr;
    if (rules_.recall != Recall::Nothing)
        memo_ = stored_.first_memo_from(last_instant_only ? std::nullopt : std::optional(instant));
    while (memo_ != nullptr && sequence_.compare_first(memo_->sequence.values[0], instant) < 0) {
        changes_.forget(memo_->id);
        memo_ = stored_.next_memo();
    }

    const bool memo_has_state = memo_ != nullptr && memo_->kind == MemoKind::Before;
    if (rules_.type == Type::History) {
        resume_period(periods_.resume(instant, last, memo_, overwriting_));
    } else if (memo_ == nullptr || (last_instant_only && rules_.type == Type::Latest)) {
        before_.assign(after_);
    } else if (memo_has_state) {
        before_.assign(memo_->values, memo_->deleted);
        if (rules_.type == Type::Previous) {
            now_.assign(memo_->sequence.values[0]);
            memo_ = stored_.next_memo();
            before_.assign_previous(memo_now() != nullptr && memo_->kind == MemoKind::Previous ? memo_->values : Row{});
            memo_ = stored_.first_memo_from(instant);
        }
    } else {
        before_.clear();
    }

    next_truncate_ = 0;
    skip_truncates_before(instant);
    if (last_instant_only) {
        // The key's stored events are not replayed: after_ has their outcome already.
        while (latest && next_truncate_ < truncates_.count &&
               sequence_.compare(truncates_.sequences[next_truncate_], latest) <= 0)
            next_truncate_++;
    } else {
        after_.assign(before_);
    }
}

void Fold::resume_period(const TargetRow *period)
{
    const bool memo_has_state = memo_ != nullptr && memo_->kind == MemoKind::Before;
    before_.assign_cause(period != nullptr ? period->changed_by : Row{});
    if (period != nullptr)
        before_.assign(values_until(sequence_, *period, memo_), period->deleted);
    else if (periods_.is_before_first())
        before_.clear();
    else
        before_.clear(memo_has_state ? memo_->values : after_.last_values());
}

void Fold::skip_truncates_before(Value instant)
{
    const Row *all = truncates_.sequences;
    const Row *found = std::partition_point(all + next_truncate_, all + truncates_.count, [&](Row truncate) {
        return sequence_.compare_first(truncate.values[0], instant) < 0;
    });
    next_truncate_ = static_cast<int>(found - all);
}

// Folds the next instant at which anything happens, if there is one.
bool Fold::step()
{
    std::optional<Value> next = rules_.type == Type::History ? periods_.next_instant() : std::nullopt;
    const auto consider = [&](Row sequence) {
        if (!next || sequence_.compare_first(sequence.values[0], *next) < 0)
            next = sequence.values[0];
    };
    if (const Event *event = intake_.peek())
        consider(event->sequence);
    if (memo_ != nullptr)
        consider(memo_->sequence);
    if (next_truncate_ < truncates_.count && after_.live())
        consider(truncates_.sequences[next_truncate_]);
    if (!next)
        return false;

    now_.assign(*next);
    skip_truncates_before(now_.first());
    fold_instant();
    return true;
}

void Fold::fold_instant()
{
    take_memo(MemoKind::Before, before_.values(), before_.deleted());
    had_event_ = false;
    if (rules_.type == Type::Previous) {
        take_memo(MemoKind::Previous, before_.previous(), false);
    } else if (memo_now() != nullptr && memo_->kind == MemoKind::Opening) {
        apply(memo_->deleted, memo_->values, nullptr);
        memo_ = stored_.next_memo();
    }

    if (rules_.recall == Recall::LastInstant)
        apply_new_events();
    else
        merge_events();
    apply_truncates(Row{});
    const bool history = rules_.type == Type::History;
    const bool parted = history && after_.present() && periods_.parts_equal_periods(now_.first());
    after_.settle(before_, parted);

    const bool boundary = parted || (history && after_.breaks_from(before_));
    const bool hides_before = overwrites_ ? static_cast<bool>(before_.last_values()) : before_.present() && !boundary;
    if (rules_.recall == Recall::Everything) {
        const bool truncated = before_.live() && !after_.live();
        store_before(hides_before && (had_event_ || truncated));
    } else if (rules_.recall == Recall::LastInstant) {
        const bool unknown = had_event_ && intake_.peek() == nullptr && !target_tells_latest(boundary);
        store_before(unknown && hides_before && rules_.type != Type::Latest);
        if (unknown)
            changes_.remember({MemoKind::Event, false, Row{}, last_event_.row(), {}});
    }

    if (history)
        periods_.advance(now_.first(), before_, after_, boundary);
    if (intake_.peek() != nullptr || memo_ != nullptr || truncates_.count > 0 || (history && periods_.next_instant()))
        before_.assign(after_);
}

const Event *Fold::event_now() const
{
    const Event *event = intake_.peek();
    return event != nullptr && is_now(event->sequence) ? event : nullptr;
}

void Fold::apply_new_events()
{
    for (; memo_now() != nullptr; memo_ = stored_.next_memo())
        changes_.forget(memo_->id);

    for (; const Event *event = event_now(); intake_.pop()) {
        if (event->operation == Operation::Touch)
            continue;
        apply_truncates(event->sequence);
        apply(event->operation == Operation::Delete, event->values, event->omitted, event->cause);
        last_event_.assign(event->sequence);
    }
}

// Applies the instant's old and new events in sequence, and leaves in the ledger those that no period implies.
void Fold::merge_events()
{
    std::optional<Memo> implied = memo_now() == nullptr ? implied_event() : std::nullopt;
    for (;; cells_.allow_cancel()) {
        while (event_now() != nullptr && event_now()->operation == Operation::Touch)
            intake_.pop();
        const Event *fresh = event_now();
        const Memo *old = implied ? &*implied : memo_now();
        if (fresh == nullptr && old == nullptr)
            return;

        const int order = fresh == nullptr ? -1
                          : old == nullptr ? 1
                                           : sequence_.compare(old->sequence, fresh->sequence);
        const bool old_wins = order < 0 || (order == 0 && fresh->yields);
        Memo winner =
            old_wins ? *old
                     : Memo{MemoKind::Event, fresh->operation == Operation::Delete, fresh->values, fresh->sequence, {},
                            fresh->omitted};
        if (order == 0 && has_retired_) {
            rules_.inherit_retired(winner.values, old->values, inheriting_);
            winner.values = inheriting_.row();
        }
        apply_truncates(winner.sequence);
        apply(winner.deleted, winner.values, winner.omitted, old_wins ? Row{} : fresh->cause);

        const bool needed = rules_.recall == Recall::Everything && !is_implied(winner);
        const bool in_ledger = order <= 0 && !implied;
        const bool unchanged = in_ledger && (old_wins || is_same_event(*old, winner));
        if (in_ledger && !(needed && unchanged))
            changes_.forget(old->id);
        if (needed && !unchanged)
            changes_.remember(winner);

        if (in_ledger)
            memo_ = stored_.next_memo();
        implied.reset();
        if (order >= 0)
            intake_.pop();
    }
}

// Whether a period's start or end will stand for the event that was just applied.
bool Fold::is_implied(const Memo &event) const
{
    return periods_imply_events_ && after_.breaks_from(before_) && !periods_.backdates(now_.first()) &&
           (event.deleted || (event.omitted == nullptr && values_.identical(event.values, after_.values())));
}

bool Fold::is_same_event(const Memo &a, const Memo &b) const
{
    for (int column = 0; (a.omitted != nullptr || b.omitted != nullptr) && column < rules_.width; column++) {
        if (rules_.keeps(column, a.values, a.omitted) != rules_.keeps(column, b.values, b.omitted))
            return false;
    }
    return a.deleted == b.deleted && values_.identical(a.values, b.values);
}

// The event that a stored period's start or end stands for.
std::optional<Memo> Fold::implied_event() const
{
    if (!periods_imply_events_)
        return std::nullopt;

    const TargetRow *period = periods_.starting_at(now_.first());
    if (period != nullptr && !is_backdated(rules_, cells_, *period, memo_))
        return Memo{MemoKind::Event, period->deleted, values_until(sequence_, *period, memo_), now_.row(), {}};
    if (periods_.ends_at(now_.first()))
        return Memo{MemoKind::Event, true, Row{}, now_.row(), {}};
    return std::nullopt;
}

void Fold::apply(bool deletes, Row values, const bool *omitted, Row cause)
{
    had_event_ = true;
    if (deletes)
        after_.remove(cause);
    else
        after_.upsert(values, omitted, cause);
}

// Applies this instant's truncates up to a sequence, or all of them.
void Fold::apply_truncates(Row through)
{
    for (; next_truncate_ < truncates_.count; next_truncate_++) {
        const Row truncate = truncates_.sequences[next_truncate_];
        if (!is_now(truncate) || (through && sequence_.compare(truncate, through) > 0))
            return;
        after_.remove();
    }
}

// Passes the stored memo of this kind, if any. It is forgotten now if it is out of date, else perhaps by store_before.
void Fold::take_memo(MemoKind kind, Row values, bool deleted)
{
    std::optional<RowId> &kept = kind == MemoKind::Before ? kept_before_ : kept_previous_;
    kept.reset();
    if (memo_now() == nullptr || memo_->kind != kind)
        return;
    if (before_.last_values() && memo_->deleted == deleted && values_.identical(memo_->values, values))
        kept = memo_->id;
    else
        changes_.forget(memo_->id);
    memo_ = stored_.next_memo();
}

void Fold::store_before(bool needed)
{
    const auto store = [&](MemoKind kind, Row values, bool deleted, std::optional<RowId> kept) {
        if (kept && !needed)
            changes_.forget(*kept);
        if (!kept && needed)
            changes_.remember({kind, deleted, values, now_.row(), {}});
    };
    store(MemoKind::Before, before_.values(), before_.deleted(), kept_before_);
    if (rules_.type == Type::Previous)
        store(MemoKind::Previous, before_.previous(), false, kept_previous_);
}

// Whether find_latest would find last_event_ without a memo.
bool Fold::target_tells_latest(bool boundary) const
{
    if (rules_.type != Type::Latest)
        return boundary && periods_imply_events_ && !overwrites_ && !periods_.backdates(now_.first());
    if (rules_.held_sequence == nullptr || !after_.live())
        return false;

    const Row held = after_.values();
    const Row last = last_event_.row();
    for (int i = 0; i < rules_.sequence_count; i++) {
        const int column = rules_.held_sequence[i];
        if (held.nulls[column] || last.nulls[i] ||
            cells_.compare(sequence_.first + i, held.values[column], last.values[i]) != 0)
            return false;
    }
    return true;
}

} // namespace cdc::scd
