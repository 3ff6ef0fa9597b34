// Type 2: turns a key's stretches of equal states into the fewest changes to its stored periods.
//
// A stretch takes over a stored period that it overlaps and equals, so that the period keeps its surrogate key when a
// late event moves it. Failing that, it overwrites the period that began at the same instant.
#pragma once

#include "scd/state.h"

namespace cdc::scd {

// A deep copy of a target row, or nothing. Its previous values are not copied, and must not be read.
class RowHolder {
public:
    RowHolder(const Rules &rules, Cells &cells);
    void assign(const TargetRow &from);
    void clear() { held_ = false; }
    explicit operator bool() const { return held_; }
    const TargetRow *operator->() const { return &row_; }
    const TargetRow &operator*() const { return row_; }

private:
    bool has_period_;
    bool held_ = false;
    TargetRow row_;
    RowCopy values_;
    RowCopy from_;
    RowCopy to_;
    Cause changed_by_;
    Cause closed_by_;
};

class Periods {
public:
    Periods(const Rules &rules, Cells &cells, Stored &stored, Changes &changes);

    // Positions just before `instant`, and returns the period in force there. `last` is the key's last period,
    // and `memo` its first from there. Unless it is empty, `latest` has the values for the overwritten columns.
    const TargetRow *resume(Value instant, const TargetRow *last, const Memo *memo, Row latest);

    // Whether the key has had no period up to here.
    bool is_before_first() const { return is_before_first_; }
    // Whether a period that began here would be shown with an earlier start.
    bool backdates(Value instant) const;

    // The next instant at which a stored period begins or ends.
    std::optional<Value> next_instant() const;
    const TargetRow *starting_at(Value instant) const;
    bool ends_at(Value instant) const;
    // Whether two stored periods meet here that today's rules would not part: they were adopted or imported so, or
    // differ in a column that is no longer compared. Both stay, as facts may refer to either.
    bool parts_equal_periods(Value instant) const;

    void advance(Value instant, const State &before, const State &after, bool boundary);
    void finish(const State &last);

private:
    bool same(Value a, Value b) const { return instant_.compare_first(a, b) == 0; }
    void set_upcoming(const TargetRow *row);
    void close_stretch(const State &last, std::optional<Value> end, Row closed_by);
    void leave_current();
    void claim_current();
    void overwrite(const TargetRow &stored, TargetRow wanted);

    const Rules &rules_;
    bool has_retired_;
    Columns values_;
    Columns instant_;
    RowCopy inheriting_;
    Row latest_;
    RowCopy overwritten_;
    Stored &stored_;
    Changes &changes_;

    // The stored period that the walk is in, and the one after it.
    RowHolder current_;
    bool current_claimed_ = false;
    const TargetRow *upcoming_ = nullptr;
    // A finished stretch that overwrites current_ unless a later stretch claims it.
    RowHolder parked_;

    bool is_before_first_ = false;
    bool stretch_open_ = false;
    RowCopy stretch_start_;
    enum class Claim { None, SameStart, Equal, EqualToCurrent } stretch_claim_ = Claim::None;
    RowHolder claimed_;
};

} // namespace cdc::scd
