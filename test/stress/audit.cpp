#include "audit.h"

#include "bank.h"
#include "text.h"

namespace stress {
namespace {

Check same_rows(const std::string &claim, const std::string &found, const std::string &expected)
{
    return {claim, text("WITH found AS (", found, "), expected AS (", expected, ") ",
                        "SELECT 'missing', * FROM (TABLE expected EXCEPT ALL TABLE found) missing UNION ALL "
                        "SELECT 'extra', * FROM (TABLE found EXCEPT ALL TABLE expected) extra")};
}

// The journal, which the server keeps without the extension's help, settles the commits that had no answer.
void load_record(Actor &actor)
{
    actor.db.run(R"(
        SET work_mem = '128MB';
        SET jit = off;
        CREATE TEMP TABLE committed (LIKE journal);
        CREATE TEMP TABLE in_doubt (LIKE journal);
        CREATE TEMP TABLE final_ranges (first bigint, last bigint, changes bigint);
        CREATE TEMP VIEW history AS
            SELECT 'checking' AS book, id, balance, txn, valid_from, valid_to FROM checking_history UNION ALL
            SELECT 'savings', id, balance, txn, valid_from, valid_to FROM savings_history UNION ALL
            SELECT 'loans', id, balance, txn, valid_from, valid_to FROM loans_history)");
    actor.db.copy("committed", actor.record.acknowledged);
    actor.db.copy("in_doubt", actor.record.in_doubt);
    actor.db.copy("final_ranges", actor.record.final_ranges);
    actor.db.run("INSERT INTO committed SELECT * FROM in_doubt WHERE txn IN (SELECT txn FROM journal);"
                 "ANALYZE committed");
}

std::vector<Check> checks_against_record()
{
    return {
        same_rows("the journal holds the acknowledged commits", "TABLE journal", "TABLE committed"),
        same_rows("a stream has each commit once", "SELECT txn, book, id, amount FROM journal_stream",
                  "TABLE committed"),
        same_rows("a feed flow has each commit once, in sequence",
                  "SELECT valid_from, book, id, amount, valid_to FROM journal_history",
                  "SELECT *, lead(txn) OVER (PARTITION BY book, id ORDER BY txn) FROM committed"),
        same_rows("the histories have each commit once",
                  "SELECT * FROM (SELECT txn, book, id, balance - lag(balance) OVER (PARTITION BY book, id"
                  " ORDER BY valid_from) AS amount FROM history) steps WHERE amount IS NOT NULL",
                  "TABLE committed"),
        {"a transaction has one time, in every table",
         "SELECT txn FROM (SELECT txn, valid_from FROM history UNION ALL SELECT txn, _commit_timestamp"
         " FROM journal_stream) times GROUP BY txn HAVING min(valid_from) <> max(valid_from)"},
        {"the books balance as of every instant",
         text("SELECT * FROM (SELECT instant, sum(sum(amount)) OVER (ORDER BY instant) AS total FROM history,"
              " LATERAL (VALUES (valid_from, balance), (valid_to, -balance)) AS edge (instant, amount)"
              " WHERE instant IS NOT NULL GROUP BY instant) totals WHERE total <> ",
              books.size() * accounts_per_book * opening_balance)},
        same_rows("the history of a join is the join of the histories",
                  "SELECT id, valid_from, balance FROM holdings_history",
                  "SELECT id, instant, sum(sum(amount)) OVER (PARTITION BY id ORDER BY instant) FROM history,"
                  " LATERAL (VALUES (valid_from, balance), (valid_to, -balance)) AS edge (instant, amount)"
                  " WHERE instant IS NOT NULL GROUP BY id, instant"),
        {"no change appeared or vanished at or below a final version",
         "SELECT * FROM final_ranges WHERE changes <> (SELECT count(*) FROM loans_changes"
         " WHERE _commit_version BETWEEN first AND last)"},
    };
}

std::vector<Check> checks_against_sources()
{
    const std::string values = "SELECT id, balance, moves, txn, note";
    std::vector<Check> checks{
        same_rows("type 1 equals its source", values + " FROM checking_latest", values + " FROM checking"),
        same_rows("type 3 has the latest and previous values", values + ", previous_moves FROM savings_previous",
                  values + ", nullif(moves - 1, -1) FROM savings"),
        same_rows("a stream adds up to its source",
                  values + " FROM checking_stream WHERE _operation = 'insert' EXCEPT ALL " + values +
                      " FROM checking_stream WHERE _operation = 'delete'",
                  values + " FROM checking"),
        stream_is_a_chain("checking_stream"),
        {"purge leaves nothing that every flow has applied", "SELECT _commit_version FROM journal_changes"},
    };
    for (const char *book : books) {
        checks.push_back(no_move_is_skipped(text(book, "_history")));
        checks.push_back(same_rows(text("the current versions equal ", book),
                                   text(values, " FROM ", book, "_history WHERE is_current"),
                                   text(values, " FROM ", book)));
    }
    for (const char *flow : lasting_flows)
        checks.push_back(verify_finds_nothing(flow));
    return checks;
}

} // namespace

Check no_move_is_skipped(const std::string &history)
{
    return {text("each version in ", history, " follows the one before"),
            text("SELECT * FROM (SELECT id, moves, valid_to, lead(moves) OVER later AS next_moves,"
                 " lead(valid_from) OVER later AS next_from FROM ",
                 history,
                 " WINDOW later AS (PARTITION BY id ORDER BY valid_from)) pairs"
                 " WHERE next_moves <> moves + 1 OR next_from IS DISTINCT FROM valid_to")};
}

Check stream_is_a_chain(const std::string &stream)
{
    return {text("each delete in ", stream, " takes back the insert before it"),
            text("SELECT * FROM (SELECT id, _commit_version, _operation, moves,"
                 " lag(_operation, 1, 'delete') OVER earlier AS last_operation, lag(moves) OVER earlier AS last_moves"
                 " FROM ",
                 stream,
                 " WINDOW earlier AS (PARTITION BY id ORDER BY _commit_version, _ordinal)) pairs"
                 " WHERE _operation = last_operation OR (_operation = 'delete' AND moves <> last_moves)")};
}

Check verify_finds_nothing(const std::string &flow)
{
    return {text("verify finds nothing in ", flow), text("SELECT * FROM cdc_scd.verify('", flow, "')")};
}

void run_check(Actor &actor, const Check &check)
{
    const pq::Rows rows =
        actor.db.run(text("SELECT count(*) OVER (), offender::text FROM (", check.offenders, ") offender LIMIT 3"));
    if (rows.empty())
        return;
    std::string failure = text("not true: ", check.claim, ". ", rows[0][0], " rows, such as");
    for (const auto &row : rows)
        failure += " " + row[1].substr(0, 300);
    actor.record.failures.push_back(failure);
}

void audit(Actor &actor)
{
    actor.db.run("CALL cdc_scd.run()");
    load_record(actor);
    for (const auto &checks : {checks_against_record(), checks_against_sources()}) {
        for (const Check &check : checks)
            run_check(actor, check);
    }
}

} // namespace stress
