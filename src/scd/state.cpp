#include "scd/state.h"

namespace cdc::scd {
namespace {

bool are_older_than(const Rules &rules, int column, Row a, Row b)
{
    for (int steps = 0; (column = rules.columns[column].predecessor) >= 0 && steps < rules.width; steps++) {
        if (!a.nulls[column] && !b.nulls[column])
            return true;
    }
    return false;
}

bool changes_any(const Rules &rules, Cells &cells, Row from, Row to)
{
    for (int column = 0; column < rules.width; column++) {
        if (changes(rules, cells, column, from, to))
            return true;
    }
    return false;
}

} // namespace

bool would_keep(const Rules &rules, Cells &cells, Row live, Row upsert)
{
    for (int column = 0; column < rules.width; column++) {
        if (upsert.nulls[column]) {
            if (!live.nulls[column] && !rules.columns[column].ignores_nulls && !rules.columns[column].retired)
                return false;
        } else if (live.nulls[column] || !cells.identical(column, live.values[column], upsert.values[column])) {
            return false;
        }
    }
    return true;
}

bool changes(const Rules &rules, Cells &cells, int column, Row from, Row to)
{
    const ColumnRule &rule = rules.columns[column];
    if (!rule.tracked)
        return false;
    if (from.nulls[column] || to.nulls[column])
        return from.nulls[column] != to.nulls[column] && !rule.retired && !rule.is_new &&
               !are_older_than(rules, column, from, to);
    return !cells.equal(column, from.values[column], to.values[column]);
}

bool is_unchanged(const Rules &rules, Cells &cells, const TargetRow &from, const TargetRow &to)
{
    return from.deleted == to.deleted && !changes_any(rules, cells, from.values, to.values);
}

bool causes_change(const Rules &rules, Cells &cells, Row live, Row upsert)
{
    if (rules.type != Type::History)
        return !would_keep(rules, cells, live, upsert);
    for (int column = 0; column < rules.width; column++) {
        if (!rules.keeps(column, upsert, nullptr) && changes(rules, cells, column, live, upsert))
            return true;
    }
    return false;
}

Row values_until(Columns instant, const TargetRow &period, const Memo *memo)
{
    const bool was_overwritten = memo != nullptr && memo->kind == MemoKind::Before &&
                                 (!period.to || instant.compare_first(memo->sequence.values[0], *period.to) <= 0);
    return was_overwritten ? memo->values : period.values;
}

bool is_backdated(const Rules &rules, Cells &cells, const TargetRow &period, const Memo *memo)
{
    if (!rules.first_start || memo == nullptr || memo->kind == MemoKind::Before)
        return false;
    const Columns instant = rules.instant(cells);
    const Value at = memo->sequence.values[0];
    return instant.compare_first(period.from, *rules.first_start) == 0 && instant.compare_first(at, period.from) > 0 &&
           (!period.to || instant.compare_first(at, *period.to) < 0);
}

bool has_values(const Rules &rules, const Memo &memo)
{
    const bool is_event =
        memo.kind == MemoKind::Event || (memo.kind == MemoKind::Opening && rules.type == Type::History);
    return memo.kind == MemoKind::Before || (is_event && !memo.deleted && rules.recall == Recall::Everything);
}

State::State(const Rules &rules, Cells &cells)
    : rules_(rules), cells_(cells), has_retired_(rules.has_retired()), overwrites_(rules.overwrites()),
      values_(rules.values(cells)), previous_(Columns{&cells, 0, rules.type == Type::Previous ? rules.width : 0}),
      cause_(rules.cause(cells))
{
}

void State::clear(Row last_values)
{
    present_ = false;
    deleted_ = false;
    has_past_ = overwrites_ && last_values;
    if (has_past_)
        values_.assign(last_values);
}

void State::assign(Row values, bool deleted)
{
    present_ = true;
    deleted_ = deleted;
    values_.assign(values);
}

void State::assign(const TargetRow &row)
{
    assign(row.values, row.deleted);
    previous_.assign(row.previous);
    cause_.assign(row.changed_by);
}

void State::assign(const State &other)
{
    cause_.assign(other.cause());
    if (!other.present_) {
        clear(other.last_values());
        return;
    }
    assign(other.values(), other.deleted_);
    previous_.assign(other.previous());
}

void State::upsert(Row values, const bool *omitted, Row cause)
{
    if (rules_.keeps_causes && (!live() || causes_change(rules_, cells_, this->values(), values)))
        cause_.assign(cause);
    if (!rules_.inherits || !live()) {
        assign(values, false);
        return;
    }
    values_.assign_each([&](int column) {
        return rules_.keeps(column, values, omitted) && !rules_.columns[column].retired ? values_.row() : values;
    });
}

void State::remove(Row cause)
{
    if (live() && rules_.deletes != Deletes::Ignore)
        cause_.assign(cause);
    if (rules_.deletes == Deletes::Apply)
        clear();
    else if (rules_.deletes == Deletes::Mark)
        deleted_ = present_;
}

void State::settle(const State &before, bool parted)
{
    // Events that cancel each other within an instant begin no period.
    if (rules_.keeps_causes && rules_.type == Type::History && !parted && !breaks_from(before))
        cause_.assign(before.cause());
    if (!present_) {
        clear(before.last_values());
        return;
    }

    if (rules_.type == Type::Previous) {
        const bool reappeared = !before.present_ || (before.deleted_ && !deleted_);
        previous_.assign_each([&](int column) {
            if (reappeared)
                return Row{};
            return changes(rules_, cells_, column, before.values(), values()) ? before.values() : before.previous();
        });
    }

    // An existing row keeps the values of columns that the source has lost.
    if (has_retired_ && before.present_ && !parted && (rules_.type != Type::History || !breaks_from(before)))
        rules_.inherit_retired(values(), before.values(), values_);
}

bool State::continues(Row values, bool deleted) const
{
    return present_ && deleted == deleted_ && !changes_any(rules_, cells_, values, this->values());
}

bool State::breaks_from(const State &before) const
{
    return before.present_ ? !continues(before.values(), before.deleted_) : present_;
}

void State::store_as_single_row(const TargetRow *stored, Changes &changes) const
{
    if (!present()) {
        if (stored != nullptr)
            changes.delete_row(stored->id);
        return;
    }

    const Columns columns = rules_.values(cells_);
    TargetRow row;
    row.values = values();
    row.deleted = deleted();
    row.changed_by = cause();
    if (rules_.type == Type::Previous)
        row.previous = previous();
    if (stored == nullptr) {
        changes.insert_row(row);
    } else if (stored->deleted != row.deleted || !columns.identical(stored->values, row.values) ||
               !rules_.cause(cells_).identical(stored->changed_by, row.changed_by) ||
               (row.previous && !columns.identical(stored->previous, row.previous))) {
        row.id = stored->id;
        changes.update_row(row);
    }
}

} // namespace cdc::scd
