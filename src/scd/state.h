// A key's state at one point of its timeline, and how events change it.
#pragma once

#include "scd/ports.h"
#include "scd/rules.h"

namespace cdc::scd {

// Whether an upsert would change nothing in a live row, not even a spelling.
bool would_keep(const Rules &rules, Cells &cells, Row live, Row upsert);

// Whether a tracked column differs.
bool changes(const Rules &rules, Cells &cells, int column, Row from, Row to);
// Whether none does, and both or neither are marked as deleted.
bool is_unchanged(const Rules &rules, Cells &cells, const TargetRow &from, const TargetRow &to);
// Whether an upsert of a live row becomes its cause: in type 2 by beginning a period, and otherwise by any change.
bool causes_change(const Rules &rules, Cells &cells, Row live, Row upsert);
// Given a period and the key's first memo from some instant within it: the values that the period had just before
// that instant. It shows its last ones, but the first event that overwrote them recorded what it found.
Row values_until(Columns instant, const TargetRow &period, const Memo *memo);

// Given the same: whether the key did not exist yet at that instant, as the period starts earlier than its event. The
// ledger keeps that event, and any later one within the period would have the state before it.
bool is_backdated(const Rules &rules, Cells &cells, const TargetRow &period, const Memo *memo);

// Whether a memo has a state's or an upsert's values.
bool has_values(const Rules &rules, const Memo &memo);

class State {
public:
    State(const Rules &rules, Cells &cells);

    // Present includes a row that is marked as deleted.
    bool present() const { return present_; }
    bool live() const { return present_ && !deleted_; }
    bool deleted() const { return deleted_; }
    Row values() const { return values_.row(); }
    // Of the event that made it what it is, present or not.
    Row cause() const { return cause_.row(); }
    Row previous() const { return previous_.row(); }
    // Where columns are overwritten, a key that is absent has those of its last period. Otherwise an empty row.
    Row last_values() const { return present_ || has_past_ ? values() : Row{}; }

    void clear(Row last_values = {});
    void assign(Row values, bool deleted);
    void assign(const TargetRow &row);
    void assign(const State &other);
    void assign_previous(Row previous) { previous_.assign(previous); }

    void assign_cause(Row cause) { cause_.assign(cause); }
    void upsert(Row values, const bool *omitted, Row cause = {});
    void remove(Row cause = {});
    // Ends an instant that began in state `before`. `parted` begins a type 2 period even if nothing changed.
    void settle(const State &before, bool parted);

    bool holds(Row upsert) const { return live() && would_keep(rules_, cells_, values(), upsert); }
    // Whether a type 2 period with these values could go on to hold this state.
    bool continues(Row values, bool deleted) const;
    // Whether a type 2 period begins or ends between `before` and this state.
    bool breaks_from(const State &before) const;
    // Types 1 and 3: makes the key's row, which may be null, show this state.
    void store_as_single_row(const TargetRow *stored, Changes &changes) const;

private:
    const Rules &rules_;
    Cells &cells_;
    bool has_retired_;
    bool overwrites_;
    bool present_ = false;
    bool has_past_ = false;
    bool deleted_ = false;
    RowCopy values_;
    RowCopy previous_;
    Cause cause_;
};

} // namespace cdc::scd
