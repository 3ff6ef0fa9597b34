#include "scd/seed.h"

#include "scd/state.h"

namespace cdc::scd {

Seeder::Seeder(const Rules &rules, Cells &cells, Changes &changes)
    : rules_(rules), sequence_columns_(rules.sequence(cells)), changes_(changes), sequence_(sequence_columns_),
      earlier_(rules.values(cells))
{
}

// The fold reads a period's start and end by itself if they are the whole sequence, and likewise the held sequence of
// a single row if only the last event counts.
bool Seeder::is_needed(const Rules &rules)
{
    if (rules.recall == Recall::Everything)
        return rules.type == Type::History ? rules.sequence_count > 1 : rules.held_sequence != nullptr;
    return rules.recall == Recall::LastInstant && rules.type == Type::History && rules.held_sequence != nullptr;
}

void Seeder::seed(const TargetRow &row, bool meets_next)
{
    if (!is_needed(rules_))
        return;
    if (rules_.recall == Recall::LastInstant)
        remember_latest(row);
    else if (rules_.type == Type::History)
        seed_period(row, meets_next);
    else
        seed_single_row(row);
}

// Empty unless the row has all of it.
Row Seeder::held_sequence(const TargetRow &row)
{
    for (int i = 0; i < rules_.sequence_count; i++) {
        if (rules_.held_sequence == nullptr || row.values.nulls[rules_.held_sequence[i]])
            return {};
    }
    sequence_.gather(row.values, rules_.held_sequence);
    return sequence_.row();
}

void Seeder::remember_latest(const TargetRow &row)
{
    const Row sequence = row.to || row.deleted ? Row{} : held_sequence(row);
    if (!sequence)
        return;
    const int order = rules_.type == Type::History ? sequence_columns_.compare_first(sequence.values[0], row.from) : 1;
    if (order > 0 || (order == 0 && rules_.sequence_count > 1))
        changes_.remember({MemoKind::Event, false, Row{}, sequence, {}});
}

bool Seeder::remember_start(const TargetRow &period, Stored &stored)
{
    if (rules_.recall == Recall::Nothing)
        return false;
    const Memo *memo = stored.first_memo_from(period.from);
    const bool is_known =
        memo != nullptr && sequence_columns_.compare_first(memo->sequence.values[0], period.from) == 0;
    if (rules_.recall == Recall::LastInstant && !is_known && (memo != nullptr || period.to))
        return false;
    const bool null = false;
    if (!is_known)
        changes_.remember({rules_.sequence_count == 1 ? MemoKind::Event : MemoKind::Opening,
                           period.deleted,
                           values_until(sequence_columns_, period, memo),
                           Row{&period.from, &null},
                           {}});
    return true;
}

void Seeder::seed_period(const TargetRow &row, bool meets_next)
{
    const bool null = false;
    const Row sequence = row.deleted ? Row{} : held_sequence(row);
    if (sequence && sequence_columns_.compare_first(sequence.values[0], row.from) == 0)
        changes_.remember({MemoKind::Event, false, row.values, sequence, {}});
    else
        changes_.remember({MemoKind::Opening, row.deleted, row.values, Row{&row.from, &null}, {}});
    if (row.to && !meets_next)
        changes_.remember({MemoKind::Opening, true, Row{}, Row{&*row.to, &null}, {}});
}

// A source often sends the row's own event again. The state before it is chosen so that this gives the same row, with
// its previous values and those that it inherited.
void Seeder::seed_single_row(const TargetRow &row)
{
    const Row sequence = held_sequence(row);
    if (!sequence)
        return;
    earlier_.assign_each([&](int column) {
        return row.previous && !row.deleted && rules_.columns[column].tracked && !row.previous.nulls[column]
                   ? row.previous
                   : row.values;
    });
    changes_.remember({MemoKind::Before, row.deleted, earlier_.row(), sequence, {}});
    if (rules_.type == Type::Previous)
        changes_.remember({MemoKind::Previous, false, row.previous, sequence, {}});
    changes_.remember({MemoKind::Event, row.deleted, row.values, sequence, {}});
}

} // namespace cdc::scd
