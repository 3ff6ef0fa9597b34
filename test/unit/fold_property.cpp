// Holds the fold, batch after batch, against a replay of every event from the first.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <random>

#include "memory_key.h"

namespace cdc::scd::test {

// NOLINTNEXTLINE(misc-use-anonymous-namespace): GoogleTest finds it by argument-dependent lookup.
static void PrintTo(const Period &row, std::ostream *out)
{
    *out << testing::PrintToString(row.values) << " was " << testing::PrintToString(row.previous)
         << (row.deleted ? " deleted [" : " [") << row.from << ',' << row.to.value_or(INT_MAX) << ')';
}

namespace {

constexpr int trials = 6000;
constexpr int batches_per_trial = 8;

bool same_stretch(const Rules &rules, const Period &a, const Period &b)
{
    for (int column = 0; column < rules.width; column++) {
        if (rules.columns[column].tracked && !equal_cells(a.values[column], b.values[column]))
            return false;
    }
    return a.deleted == b.deleted;
}

class Replay {
public:
    explicit Replay(const Rules &rules) : rules_(rules) {}

    void add(const Batch &batch)
    {
        for (const Tuple &truncate : batch.truncates)
            steps_[{truncate, 0}] = {Operation::Delete, {}, truncate, {}};
        for (const Input &event : batch.events) {
            if (const std::optional<Tuple> sequence = rules_.retime ? retimed(event) : event.sequence)
                steps_[{*sequence, rules_.retime ? static_cast<int>(steps_.size()) : 1}] = event;
        }
    }

    std::vector<Period> rows() const
    {
        std::vector<Period> periods;
        State last;
        Tuple previous;
        for (const auto &[instant, state] : timeline()) {
            const bool continues = last && state && same_stretch(rules_, *last, *state);
            if (last && !continues)
                periods.back().to = instant;
            if (continues)
                periods.back().values = state->values;
            else if (state)
                periods.push_back({state->values, {}, state->deleted, instant, {}});
            if (state)
                previous = previous_after(last, *state, previous);
            last = state;
        }
        if (rules_.type == Type::History)
            return overwritten(backdated(periods));
        if (!last)
            return {};
        return {{last->values, rules_.type == Type::Previous ? previous : Tuple{}, last->deleted, 0, {}}};
    }

private:
    using State = std::optional<Period>;

    std::vector<Period> backdated(std::vector<Period> periods) const
    {
        if (rules_.first_start && !periods.empty())
            periods[0].from = std::min(periods[0].from, MemoryCells::read(*rules_.first_start));
        return periods;
    }

    std::vector<Period> overwritten(std::vector<Period> periods) const
    {
        for (Period &period : periods) {
            for (int column = 0; column < rules_.width; column++) {
                if (rules_.columns[column].overwrites)
                    period.values[column] = periods.back().values[column];
            }
        }
        return periods;
    }

    State after(State state, const Input &event) const
    {
        if (event.operation == Operation::Delete || event.operation == Operation::Vanish) {
            if (rules_.deletes == Deletes::Mark && state)
                state->deleted = true;
            return rules_.deletes == Deletes::Apply ? State() : state;
        }
        Period next;
        next.values = event.values;
        for (int column = 0; column < rules_.width; column++) {
            const bool ignores_null =
                rules_.columns[column].ignores_nulls || (event.omitted && (*event.omitted)[column]);
            if (ignores_null && state && !state->deleted && !next.values[column])
                next.values[column] = state->values[column];
        }
        return next;
    }

    std::map<int, State> timeline() const
    {
        std::map<int, State> states;
        State state;
        for (const auto &[place, event] : steps_)
            states[*place.first[0]] = state = after(state, event);
        return states;
    }

    Tuple previous_after(const State &last, const Period &state, Tuple previous) const
    {
        if (!last || (last->deleted && !state.deleted))
            return Tuple(rules_.width);
        for (int column = 0; column < rules_.width; column++) {
            if (rules_.columns[column].tracked && !equal_cells(last->values[column], state.values[column]))
                previous[column] = last->values[column];
        }
        return previous;
    }

    // An event that is not after the latest counts only if it changes something, and then when it was observed.
    std::optional<Tuple> retimed(const Input &event) const
    {
        const bool vanished = event.operation == Operation::Vanish;
        if (steps_.empty())
            return vanished ? std::nullopt : std::optional(event.sequence);
        const Tuple &latest = steps_.rbegin()->first.first;
        if (!vanished && event.sequence > latest)
            return event.sequence;

        const State state = timeline().rbegin()->second;
        if (event.operation == Operation::Superseded || after(state, event) == state)
            return std::nullopt;
        if (event.observed <= latest[0])
            return latest;
        Tuple moved = event.sequence;
        moved[0] = event.observed;
        // NULL sorts last.
        std::replace(moved.begin(), moved.end(), Cell(), Cell(INT_MAX));
        return moved;
    }

    Rules rules_;
    // By sequence, and then by rank among equals.
    std::map<std::pair<Tuple, int>, Input> steps_;
};

enum class Source { Feed, CommitOrder, Retimed };

// Random rules and events. The held columns are two values, and then perhaps the sequence.
class Trial {
public:
    Trial(Source source, int number) : source_(source), random_(seed() * trials + number)
    {
        rules.type = std::array{Type::Latest, Type::History, Type::History, Type::Previous}[below(4)];
        rules.deletes = std::array{Deletes::Apply, Deletes::Apply, Deletes::Mark, Deletes::Ignore}[below(4)];
        omits_ = source == Source::Feed && below(4) == 0;
        columns_[0].ignores_nulls = below(4) == 0;
        columns_[1].ignores_nulls = below(4) == 0;
        rules.inherits = omits_ || columns_[0].ignores_nulls || columns_[1].ignores_nulls;
        rules.retime = source == Source::Retimed;
        rules.sequence_count = source == Source::CommitOrder ? 1 : 1 + below(2);
        rules.recall = recall_for(rules, source != Source::Feed, source != Source::CommitOrder);
        rules.held_sequence = source != Source::CommitOrder && below(2) == 0 ? held_sequence_.data() : nullptr;
        rules.width = 2 + (rules.held_sequence != nullptr ? rules.sequence_count : 0);
        columns_[0].tracked = true;
        columns_[1].tracked = below(2) == 0;
        rules.columns = columns_.data();
        if (rules.type != Type::History)
            return;
        columns_[1].overwrites = !columns_[1].tracked && below(2) == 0;
        first_start_ = source == Source::Feed ? below(8) - 2 : 6 + below(8);
        if (below(2) == 0)
            rules.first_start = reinterpret_cast<Value>(&first_start_);
    }

    Batch next_batch()
    {
        Batch batch;
        for (int count = 1 + below(4); count > 0; count--) {
            clock_ += 1 + below(2);
            if (source_ == Source::Feed && below(16) == 0)
                batch.truncates.push_back(sequence());
            else
                batch.events.push_back(event());
        }
        return batch;
    }

    Rules rules;

private:
    static unsigned long seed()
    {
        const char *text = std::getenv("SEED");
        return text != nullptr ? std::strtoul(text, nullptr, 10) : 1;
    }

    int below(int limit) { return static_cast<int>(random_() % limit); }
    Cell value() { return std::array<Cell, 5>{10, 10, 11, 20, std::nullopt}[below(5)]; }

    Tuple sequence()
    {
        const int instant = source_ == Source::Feed      ? below(12)
                            : source_ == Source::Retimed ? clock_ + below(9) - 4
                                                         : clock_;
        Tuple sequence{instant, below(2)};
        sequence.resize(rules.sequence_count);
        return sequence;
    }

    Input event()
    {
        Input event{below(6) == 0 ? Operation::Delete : Operation::Upsert, {value(), value()}, sequence(), clock_};
        if (rules.held_sequence != nullptr)
            event.values.insert(event.values.end(), event.sequence.begin(), event.sequence.end());
        for (int column = 0; omits_ && column < 2; column++) {
            if (below(3) != 0)
                continue;
            event.omitted = event.omitted.value_or(Omitted::value_type{});
            (*event.omitted)[column] = true;
            event.values[column].reset();
        }
        if (source_ != Source::Feed && below(8) == 0) {
            event.operation = Operation::Vanish;
            if (rules.retime)
                event.sequence = Tuple(rules.sequence_count);
        } else if (rules.retime && below(8) == 0) {
            event.operation = Operation::Superseded;
        }
        return event;
    }

    Source source_;
    std::mt19937 random_;
    std::array<ColumnRule, 4> columns_{};
    std::array<int, 2> held_sequence_{2, 3};
    bool omits_ = false;
    int first_start_ = 0;
    int clock_ = 10;
};

// A period that lives on in just one row, which continues no other period, must be that row.
void check_identities(const Rules &rules, const std::vector<Period> &before, const std::vector<Period> &after)
{
    const auto related = [&](const Period &row, const std::vector<Period> &others) {
        std::vector<Period> found;
        std::copy_if(others.begin(), others.end(), std::back_inserter(found), [&](const Period &other) {
            return same_stretch(rules, row, other) && row.from < other.to.value_or(INT_MAX) &&
                   other.from < row.to.value_or(INT_MAX);
        });
        return found;
    };
    for (const Period &old : before) {
        const std::vector<Period> heirs = related(old, after);
        // One that is backdated may overlap a period of which no event is left.
        const bool may_be_unrelated = rules.first_start && !heirs.empty() && heirs[0] == after[0] && old.to &&
                                      old.from < heirs[0].from &&
                                      heirs[0].from == MemoryCells::read(*rules.first_start);
        if (heirs.size() == 1 && related(heirs[0], before).size() == 1 && !may_be_unrelated) {
            EXPECT_EQ(heirs[0].id, old.id) << testing::PrintToString(before) << testing::PrintToString(after);
        }
    }
}

int rows_that_differ(const std::vector<Period> &before, const std::vector<Period> &after)
{
    std::map<std::uint64_t, std::vector<Period>> by_id;
    for (const std::vector<Period> *rows : {&before, &after}) {
        for (const Period &row : *rows)
            by_id[row.id].push_back(row);
    }
    return static_cast<int>(std::count_if(by_id.begin(), by_id.end(), [](const auto &entry) {
        return entry.second.size() == 1 || !(entry.second[0] == entry.second[1]);
    }));
}

void run_trial(Source source, int number)
{
    Trial trial(source, number);
    MemoryKey key(trial.rules);
    Replay replay(trial.rules);
    for (int i = 0; i < batches_per_trial; i++) {
        const Batch batch = trial.next_batch();
        const std::vector<Period> before = key.rows();
        const Writes writes = key.apply(batch);
        replay.add(batch);

        ASSERT_EQ(key.rows(), replay.rows()) << "batch " << i;
        ASSERT_EQ(writes.target(), rows_that_differ(before, key.rows())) << "batch " << i;
        check_identities(trial.rules, before, key.rows());
        if (source == Source::Feed) {
            ASSERT_EQ(key.apply(batch).target(), 0) << "repeating batch " << i;
        } else {
            // At most the last event, with the state and previous values before it.
            ASSERT_LE(key.ledger_size(), source == Source::Retimed ? 3U : 0U) << "batch " << i;
        }
    }
}

void run_trials(Source source)
{
    for (int number = 0; number < trials && !testing::Test::HasFailure(); number++) {
        SCOPED_TRACE(testing::Message() << "trial " << number);
        run_trial(source, number);
    }
}

TEST(FoldProperty, EventsInAnyOrder)
{
    run_trials(Source::Feed);
}

TEST(FoldProperty, EventsInCommitOrder)
{
    run_trials(Source::CommitOrder);
}

TEST(FoldProperty, RetimedEvents)
{
    run_trials(Source::Retimed);
}

} // namespace
} // namespace cdc::scd::test
