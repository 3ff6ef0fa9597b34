#include <gtest/gtest.h>

#include <array>
#include <sstream>
#include <string>
#include <utility>

#include "memory_key.h"

namespace cdc::scd::test {
namespace {

// Events are words such as "ax@3": a tracked letter, perhaps an untracked one, and a sequence. A capital is another
// spelling and "_" is NULL. "del", "gone" and "trunc" are operations. "@3.1" has a tie-breaker, and "@3~9" was
// observed at 9. A slash ends a batch.
class FoldTest : public testing::Test {
protected:
    FoldTest()
    {
        rules.type = Type::History;
        rules.width = columns.size();
        rules.columns = columns.data();
    }

    std::string play(const std::string &script)
    {
        rules.recall = recall_for(rules, in_order || rules.retime, !in_order);
        key.emplace(rules);
        return then(script);
    }

    std::string then(const std::string &script)
    {
        std::istringstream words(script + " /");
        Batch batch;
        for (std::string word; words >> word;) {
            if (word == "/")
                writes = key->apply(std::exchange(batch, {}));
            else
                add(word, batch);
        }
        std::string shown;
        for (const Period &row : key->rows())
            shown += (shown.empty() ? "" : " ") + show(row);
        return shown;
    }

    std::uint64_t id(int row) const { return key->rows().at(row).id; }

    std::array<ColumnRule, 2> columns{ColumnRule{true, false}, ColumnRule{false, false}};
    Rules rules;
    bool in_order = false;
    std::optional<MemoryKey> key;
    Writes writes;

private:
    static Cell cell(char letter)
    {
        return letter == '_' || letter == 0 ? Cell() : std::tolower(letter) * 10 + (std::isupper(letter) ? 1 : 0);
    }

    static char letter(Cell cell)
    {
        return static_cast<char>(!cell ? '_' : *cell % 10 == 0 ? *cell / 10 : std::toupper(*cell / 10));
    }

    void add(const std::string &word, Batch &batch) const
    {
        const auto number_after = [&](char mark) {
            const std::size_t place = word.find(mark);
            return place == std::string::npos ? Cell() : std::stoi(word.substr(place + 1));
        };
        const std::string name = word.substr(0, word.find_first_of("@~"));
        Input input{Operation::Upsert, Tuple(2), {number_after('@'), number_after('.')}, number_after('~')};
        input.sequence.resize(rules.sequence_count);
        if (name == "trunc") {
            batch.truncates.push_back(input.sequence);
            return;
        }
        if (name == "del" || name == "gone")
            input.operation = name == "del" ? Operation::Delete : Operation::Vanish;
        else
            input.values = {cell(name[0]), cell(name[1])};
        batch.events.push_back(input);
    }

    std::string show(const Period &row) const
    {
        std::ostringstream text;
        text << (row.deleted ? "!" : "") << letter(row.values[0]);
        if (row.values[1])
            text << letter(row.values[1]);
        if (rules.type == Type::Previous)
            text << " was " << letter(row.previous[0]);
        if (rules.type == Type::History)
            text << '[' << row.from << ',' << (row.to ? std::to_string(*row.to) : "") << ')';
        return text.str();
    }
};

TEST_F(FoldTest, LateEventSplitsARun)
{
    EXPECT_EQ(play("a@1 a@5 / b@3"), "a[1,3) b[3,5) a[5,)");
    EXPECT_EQ(play("a@1 a@5 / del@3"), "a[1,3) a[5,)");
}

TEST_F(FoldTest, DeleteWaitsForTheEventsBeforeIt)
{
    EXPECT_EQ(play("del@9"), "");
    EXPECT_EQ(then("a@4"), "a[4,9)");
    EXPECT_EQ(play("a@1 del@5 del@9 / b@7"), "a[1,5) b[7,9)");
}

TEST_F(FoldTest, LaterArrivalWinsATie)
{
    EXPECT_EQ(play("a@1 b@1"), "b[1,)");
    EXPECT_EQ(play("a@1 b@4 / a@4"), "a[1,)");
    EXPECT_EQ(play("a@1 / del@1"), "");
}

TEST_F(FoldTest, OnlyTheLastStateOfAnInstantCounts)
{
    rules.sequence_count = 2;
    EXPECT_EQ(play("a@1.0 a@2.2 / del@2.0 b@2.1"), "a[1,)");
    EXPECT_EQ(then("c@2.3"), "a[1,2) c[2,)");
}

TEST_F(FoldTest, RunHoldsItsLastValuesAndSpelling)
{
    EXPECT_EQ(play("ax@1 / Ay@5"), "Ay[1,)");
    EXPECT_EQ(then("b@3"), "ax[1,3) b[3,5) Ay[5,)");
}

TEST_F(FoldTest, ClosingAPeriodOnlyMovesIt)
{
    play("a@1 / b@2");
    EXPECT_EQ(writes.moved, 1);
    EXPECT_EQ(writes.inserted, 1);
    EXPECT_EQ(writes.target(), 2);
}

TEST_F(FoldTest, PeriodKeepsItsIdentityWhenItsStartMoves)
{
    play("a@5");
    const std::uint64_t original = id(0);
    EXPECT_EQ(then("a@2"), "a[2,)");
    EXPECT_EQ(id(0), original);
    EXPECT_EQ(then("b@2"), "b[2,5) a[5,)");
    EXPECT_EQ(id(1), original);
    EXPECT_EQ(then("c@7 / d@6"), "b[2,5) a[5,6) d[6,7) c[7,)");
    EXPECT_EQ(id(1), original);
}

TEST_F(FoldTest, CorrectionOverwritesThePeriodInPlace)
{
    play("a@1 b@3 c@5");
    const std::uint64_t original = id(1);
    EXPECT_EQ(then("d@3"), "a[1,3) d[3,5) c[5,)");
    EXPECT_EQ(id(1), original);
    EXPECT_EQ(writes.target(), 1);
}

TEST_F(FoldTest, Type1IgnoresWhatIsOlderThanItsLastEvent)
{
    rules.type = Type::Latest;
    EXPECT_EQ(play("b@5 / a@1"), "b");
    EXPECT_EQ(then("del@6 / a@2"), "");
    EXPECT_EQ(then("c@6"), "c");
}

TEST_F(FoldTest, Type3KeepsTheValueBeforeTheLatestChange)
{
    rules.type = Type::Previous;
    EXPECT_EQ(play("a@1 c@5 c@6"), "c was a");
    EXPECT_EQ(then("b@3"), "c was b");
    EXPECT_EQ(then("del@4"), "c was _");
}

TEST_F(FoldTest, DeletesCanBeMarkedOrIgnored)
{
    rules.deletes = Deletes::Mark;
    EXPECT_EQ(play("del@0 a@1 del@5 del@6"), "a[1,5) !a[5,)");
    EXPECT_EQ(then("b@3 b@7"), "a[1,3) b[3,5) !b[5,7) b[7,)");
    rules.deletes = Deletes::Ignore;
    EXPECT_EQ(play("a@1 del@5 trunc@6"), "a[1,)");
}

TEST_F(FoldTest, NullKeepsTheEarlierValueButNotAcrossADelete)
{
    rules.inherits = columns[0].ignores_nulls = columns[1].ignores_nulls = true;
    EXPECT_EQ(play("b_@5 / ax@1"), "ax[1,5) bx[5,)");
    EXPECT_EQ(then("del@3"), "ax[1,3) b[5,)");
}

TEST_F(FoldTest, TruncateComesJustBeforeEventsOfItsSequence)
{
    EXPECT_EQ(play("a@1 b@4 / trunc@4"), "a[1,4) b[4,)");
    EXPECT_EQ(play("trunc@4 / a@1"), "a[1,4)");
}

TEST_F(FoldTest, RetimeNeverRewritesThePast)
{
    rules.retime = true;
    EXPECT_EQ(play("a@5~10 / b@3~11"), "a[5,11) b[11,)");
    EXPECT_EQ(play("a@5~10 / a@3~11"), "a[5,)");
    EXPECT_EQ(play("a@5~10 / gone~12"), "a[5,12)");
    EXPECT_EQ(play("a@1~10 b@50~11 / c@3~12"), "a[1,50) c[50,)");
}

TEST_F(FoldTest, RetiredColumnStaysInOldRowsOnly)
{
    columns[1].tracked = true;
    in_order = true;
    play("ax@1");
    columns[1].retired = true;
    EXPECT_EQ(then("a@2"), "ax[1,)");
    EXPECT_EQ(then("b@3"), "ax[1,3) b[3,)");
}

TEST_F(FoldTest, LateEventKeepsPeriodsThatARetiredColumnMade)
{
    columns[1].tracked = true;
    play("ax@2 a@5 ax@9");
    columns[1].retired = true;
    EXPECT_EQ(then("b@1"), "b[1,2) ax[2,5) a[5,9) ax[9,)");
    EXPECT_EQ(then("a@6"), "b[1,2) ax[2,5) a[5,9) ax[9,)");
}

TEST_F(FoldTest, RetiredValueStaysWithTheEventThatHadIt)
{
    columns[1].tracked = true;
    play("ax@30");
    columns[1].retired = true;
    then("a@10");
    EXPECT_EQ(then("b@20"), "a[10,20) b[20,30) ax[30,)");
}

std::string alternating(int count)
{
    std::string script;
    for (int i = 1; i <= count; i++)
        script += (i % 2 == 0 ? " a@" : " b@") + std::to_string(2 * i);
    return script;
}

TEST_F(FoldTest, EventsThatEachBeginAPeriodNeedNoLedger)
{
    play(alternating(50));
    EXPECT_EQ(key->rows().size(), 50U);
    EXPECT_EQ(key->ledger_size(), 0U);
}

TEST_F(FoldTest, WorkDoesNotGrowWithTheHistoryBeforeAnEvent)
{
    play(alternating(1000) + " / c@1997");
    EXPECT_EQ(writes.target(), 2);
    EXPECT_LT(key->rows_read(), 10);
}

TEST_F(FoldTest, MemoryDoesNotGrowWithAKeysEvents)
{
    play(alternating(10));
    const std::size_t for_ten = key->bytes_allocated();
    play(alternating(1000));
    EXPECT_EQ(key->bytes_allocated(), for_ten);
}

} // namespace
} // namespace cdc::scd::test
