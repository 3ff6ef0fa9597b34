#include "writer.h"

#include "bank.h"
#include "text.h"

#include <set>
#include <utility>

namespace stress {
namespace {

struct Leg {
    const char *book;
    int id;
    int amount;
};

class Transfer {
public:
    explicit Transfer(Actor &actor);
    void run();
    bool may_conflict() const { return isolation_ != "READ COMMITTED"; }

private:
    void begin();
    void post(const Leg &leg);
    void write_journal();
    void apply_own_changes();
    void commit();
    void commit_in_two_phases();
    void finish_prepared(bool keep, bool surely_prepared);
    void acknowledge();
    void send() { actor_.db.run(std::exchange(unsent_, "")); }
    std::string journal_lines() const;

    Actor &actor_;
    const int64_t number_;
    const std::string isolation_;
    std::vector<Leg> legs_;
    std::string unsent_;
};

constexpr std::array<const char *, 4> levels{"READ COMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"};

// The legs are in one order for all writers, so a deadlock is never the application's fault.
Transfer::Transfer(Actor &actor) : actor_(actor), number_(++actor.shared.last_number), isolation_(actor.pick(levels))
{
    const size_t size = actor.one_in(100) ? 20 : 2;
    std::set<int> accounts;
    while (accounts.size() < size)
        accounts.insert(actor.below(static_cast<int>(books.size()) * accounts_per_book));

    int total = 0;
    for (const int account : accounts) {
        legs_.push_back({books[account / accounts_per_book], account % accounts_per_book, actor.below(199) - 99});
        total += legs_.back().amount;
    }
    legs_.back().amount -= total;
}

void Transfer::begin()
{
    unsent_ = text("BEGIN ISOLATION LEVEL ", isolation_, ";");
    // A snapshot from before a TRUNCATE or a rewrite would find the table empty.
    if (may_conflict() && legs_[0].book == books[0])
        unsent_ += text("LOCK ", books[0], " IN ROW EXCLUSIVE MODE;");
}

void Transfer::post(const Leg &leg)
{
    const auto update = [&](const std::string &assignments) {
        return text("UPDATE ", leg.book, " SET ", assignments, " WHERE id = ", leg.id, ";");
    };
    const std::string move =
        update(text("balance = balance + ", leg.amount, ", moves = moves + 1, note = NULL, txn = ", number_));
    unsent_ += actor_.one_in(20) ? text("SAVEPOINT kept;", move, "RELEASE kept;") : move;

    if (actor_.one_in(20))
        unsent_ += text("SAVEPOINT undone; SAVEPOINT nested;", update("balance = 0, moves = -1"), "RELEASE nested;",
                        "DELETE FROM ", leg.book, " WHERE id = ", leg.id, "; ROLLBACK TO undone;");
    // Large enough to be stored out of line, and to make a small work_mem spill.
    if (actor_.one_in(300))
        unsent_ += update("note = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 1200) n)") +
                   update("note = 'checked'");
}

std::string Transfer::journal_lines() const
{
    std::string lines;
    for (const Leg &leg : legs_)
        lines += text(number_, '\t', leg.book, '\t', leg.id, '\t', leg.amount, '\n');
    return lines;
}

void Transfer::write_journal()
{
    if (actor_.one_in(20)) {
        send();
        actor_.db.copy("journal", journal_lines());
        actor_.count("copies");
        return;
    }
    unsent_ += "INSERT INTO journal VALUES ";
    for (const Leg &leg : legs_)
        unsent_ +=
            text("(", number_, ",'", leg.book, "',", leg.id, ",", leg.amount, &leg == &legs_.back() ? ");" : "),");
}

// Nothing is written after this, so the transaction still has one version.
void Transfer::apply_own_changes()
{
    const std::string flow = actor_.one_in(2) ? "journal_stream" : text(legs_[0].book, "_history");
    const std::string apply = text("SELECT cdc_scd.apply('", flow, "');");
    unsent_ += actor_.one_in(3) ? text("SAVEPOINT applied;", apply, "ROLLBACK TO applied;") : apply;
    send();
    actor_.count("applies_by_writers");
}

void Transfer::acknowledge()
{
    actor_.record.acknowledged += journal_lines();
    actor_.shared.committed++;
    actor_.count("committed");
}

void Transfer::commit()
{
    unsent_ += "COMMIT";
    try {
        send();
    } catch (const pq::Error &error) {
        if (error.lost)
            actor_.record.in_doubt += journal_lines();
        throw;
    }
    acknowledge();
}

// A prepared transaction outlives any fault, so this does not give up.
void Transfer::finish_prepared(bool keep, bool surely_prepared)
{
    for (;;) {
        try {
            actor_.db.run(text(keep ? "COMMIT" : "ROLLBACK", " PREPARED 'stress ", number_, "'"));
            if (keep)
                acknowledge();
            return;
        } catch (const pq::Error &error) {
            const bool gone = error.sqlstate == "42704" && !surely_prepared;
            if (gone && keep)
                actor_.record.in_doubt += journal_lines();
            if (gone)
                return;
            if (!actor_.is_injected(error))
                throw;
            surely_prepared = false;
        }
    }
}

void Transfer::commit_in_two_phases()
{
    const bool keep = !actor_.one_in(4);
    unsent_ += text("PREPARE TRANSACTION 'stress ", number_, "'");
    try {
        send();
    } catch (const pq::Error &error) {
        if (error.lost)
            finish_prepared(keep, false);
        throw;
    }
    actor_.count("prepared");
    if (actor_.one_in(10))
        actor_.pause(5);
    finish_prepared(keep, true);
}

void Transfer::run()
{
    begin();
    for (const Leg &leg : legs_)
        post(leg);
    write_journal();
    if (actor_.one_in(8))
        unsent_ += text("UPDATE ", visits, " SET moves = moves + 1 WHERE id = ", actor_.below(accounts_per_book), ";");

    if (!may_conflict() && actor_.one_in(actor_.shared.options.pauses / 2 + 1))
        apply_own_changes();

    if (actor_.one_in(25)) {
        unsent_ += "ROLLBACK";
        send();
        actor_.count("rolled_back");
    } else if (actor_.one_in(25)) {
        commit_in_two_phases();
    } else {
        commit();
    }
}

} // namespace

void transfer_money(Actor &actor)
{
    Transfer transfer(actor);
    try {
        transfer.run();
    } catch (const pq::Error &error) {
        if (error.sqlstate != "40001" || !transfer.may_conflict())
            throw;
        actor.count("serialization_failures");
    }
}

} // namespace stress
