// The fold: from a key's stored rows and new events to the changes that make the stored rows right.
//
// The simple way is to keep every event and replay a key from its first. That doubles what is stored, and its cost
// grows with history. So the walk starts at the earliest new event, and a ledger holds only what the target cannot
// tell: events that began no period, and the state just before them. A memo is needed by no event later than
// itself, so the ledger can be cut off at any instant.
#pragma once

#include "scd/intake.h"
#include "scd/periods.h"

namespace cdc::scd {

class Fold {
public:
    Fold(const Rules &rules, Cells &cells, Stored &stored, Changes &changes, Truncates truncates);

    // Unless it is empty, the periods that the walk passes get their overwritten columns from `latest_values`.
    void fold_key(KeyEvents &events, Row latest_values = {});

    // After that: as State::last_values, and where the walk began, if it had any event.
    Row last_values() const { return after_.last_values(); }
    Value start() const { return start_.first(); }
    // The sequence of the key's latest event, or an empty row.
    Row latest_sequence() { return find_latest(stored_.last_row()); }

private:
    Row find_latest(const TargetRow *last);
    void resume(Value instant, const TargetRow *last, Row latest);
    void resume_period(const TargetRow *period);
    bool step();
    void fold_instant();
    void merge_events();
    void apply_new_events();
    std::optional<Memo> implied_event() const;
    bool is_implied(const Memo &event) const;
    bool is_same_event(const Memo &a, const Memo &b) const;
    void apply(bool deletes, Row values, const bool *omitted, Row cause = {});
    void apply_truncates(Row through);
    void skip_truncates_before(Value instant);
    void take_memo(MemoKind kind, Row values, bool deleted);
    void store_before(bool needed);
    bool target_tells_latest(bool boundary) const;

    bool is_now(Row sequence) const { return sequence_.compare_first(sequence.values[0], now_.first()) == 0; }
    const Memo *memo_now() const { return memo_ != nullptr && is_now(memo_->sequence) ? memo_ : nullptr; }
    const Event *event_now() const;

    const Rules &rules_;
    Cells &cells_;
    Columns values_;
    Columns sequence_;
    Stored &stored_;
    Changes &changes_;
    Truncates truncates_;
    // Whether a period's start or end says all there is to say about an event.
    bool periods_imply_events_;
    // The periods then no longer show what the key's values were, so the ledger has the state before every event.
    bool overwrites_;
    Row overwriting_;

    State before_;
    State after_;
    Intake intake_;
    Periods periods_;
    // The cursors keep comparing with this, long after the first event has gone.
    RowCopy start_;
    RowCopy now_;
    RowCopy latest_;
    RowCopy last_event_;
    bool has_retired_;
    RowCopy inheriting_;
    const Memo *memo_ = nullptr;
    int next_truncate_ = 0;
    bool had_event_ = false;
    // Whether the ledger holds these for the present instant, with the right values.
    std::optional<RowId> kept_before_;
    std::optional<RowId> kept_previous_;
};

} // namespace cdc::scd
