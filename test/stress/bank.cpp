#include "bank.h"

#include "text.h"

namespace stress {
namespace {

// `moves` counts an account's committed transactions, and `txn` names the last.
constexpr const char *account_columns =
    "(id int PRIMARY KEY, balance bigint NOT NULL, moves int NOT NULL, txn bigint NOT NULL, note text)";

void open_accounts(Connection &db, const char *table)
{
    db.run(text("INSERT INTO ", table, " SELECT id, ", opening_balance, ", 0, 0 FROM generate_series(0, ",
                accounts_per_book - 1, ") id"));
}

} // namespace

void create_bank(Connection &db)
{
    for (const char *table : {"checking", "loans", visits})
        db.run(text("CREATE TABLE ", table, account_columns));
    db.run(text("CREATE TABLE savings ", account_columns, R"( PARTITION BY HASH (id);
        CREATE TABLE savings_0 PARTITION OF savings FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE savings_1 PARTITION OF savings FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE journal (txn bigint, book text, id int, amount int, PRIMARY KEY (txn, book, id));
        SELECT cdc_scd.track('checking', retention => '0'), cdc_scd.track('savings', retention => '0'),
               cdc_scd.track('journal', retention => '0'), cdc_scd.track('loans'))"));

    open_accounts(db, visits);
    for (const char *book : books) {
        open_accounts(db, book);
        db.run(text("SELECT cdc_scd.create_flow('", book, "_history', '", book,
                    "', scd_type => 2, track_history => 'balance, moves, txn', initial_valid_from => '-infinity')"));
    }
    db.run(R"(
        CREATE VIEW holdings AS
            SELECT id, c.balance + s.balance + l.balance AS balance, c.moves + s.moves + l.moves AS moves
            FROM checking c JOIN savings s USING (id) LEFT JOIN loans l USING (id);
        SELECT cdc_scd.create_flow('holdings_history', 'holdings', keys => 'id', scd_type => 2,
                                   initial_valid_from => '-infinity'))");
    // Transactions commit out of the order of their numbers, so the feed has late events.
    db.run(R"(
        SELECT cdc_scd.create_flow('checking_latest', 'checking'),
               cdc_scd.create_flow('savings_previous', 'savings', scd_type => 3, track_history => 'moves'),
               cdc_scd.create_stream('checking_stream', 'checking'),
               cdc_scd.create_stream('journal_stream', 'journal'),
               cdc_scd.create_flow('journal_history', 'journal', keys => 'book, id', scd_type => 2,
                                   source_kind => 'feed', sequence_by => 'txn', track_history => 'txn, amount'))");
}

} // namespace stress
