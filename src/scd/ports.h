// What goes into the fold and what comes out, for one key at a time.
// A pointer from a port stays valid until the next call that moves the same cursor.
#pragma once

#include <optional>

#include "scd/row.h"

namespace cdc::scd {

enum class Operation : std::uint8_t {
    Upsert,
    Delete,
    Vanish,     // a row left a table or an extract: a delete with no sequence of its own
    Superseded, // an upsert that counts only if it is after the key's latest
    SupersededDelete,
    Touch, // no event, but the key must be folded again from here, for a new truncate
};

struct Event {
    Operation operation = Operation::Upsert;
    Row values;
    Row sequence;
    // When the event was committed or seen, as an instant. Only for Rules::retime.
    std::optional<Value> observed;
    // It does not replace a stored event with the same sequence.
    bool yields = false;
    // For each column, whether a NULL there is no value, but says nothing. Null if the upsert sets them all.
    const bool *omitted = nullptr;
    // Who made the change: one value, or an empty row. Only for Rules::keeps_causes, as are a target row's two.
    Row cause{};
};

// In order of arrival under Rules::retime. Otherwise by sequence, and within a tie the last arrival first.
class KeyEvents {
public:
    virtual const Event *next() = 0;

protected:
    ~KeyEvents() = default;
};

class RepeatableEvents : public KeyEvents {
public:
    // The first event is the next again.
    virtual void restart() = 0;

protected:
    ~RepeatableEvents() = default;
};

// The sequences of a flow's truncate events, ascending.
struct Truncates {
    const Row *sequences = nullptr;
    int count = 0;
};

// Where a stored row lies. The fold only hands it back.
struct RowId {
    std::uint32_t table = 0;
    std::uint64_t place = 0;
};

struct TargetRow {
    Row values;
    Row previous; // type 3
    bool deleted = false;
    Value from = 0; // type 2
    std::optional<Value> to;
    RowId id;
    // For a new row that brings its surrogate key along.
    std::optional<std::int64_t> number;
    Row changed_by;
    Row closed_by; // type 2
};

// A key's periods from elsewhere, by start. None is empty, and none overlaps another.
class KeyPeriods {
public:
    virtual const TargetRow *next() = 0;
    // The last one is not taken: the target's own history has begun by then, or no longer reaches back so far.
    enum class Why : std::uint8_t { Covered, Expired };
    virtual void pass_over(Why why) = 0;

protected:
    ~KeyPeriods() = default;
};

// Within an instant, memos sort by kind and then by sequence.
enum class MemoKind : std::uint8_t {
    Before,   // the key's state just before the instant; if it had none, the values that it had last
    Previous, // its type 3 previous values then
    Event,
    // In type 2, which has no previous values: an event of which only the instant is known. It comes before the rest.
    Opening = Previous,
};

// A row of the ledger.
struct Memo {
    MemoKind kind = MemoKind::Event;
    bool deleted = false;
    Row values;   // may be empty when written
    Row sequence; // only the instant, unless the kind is Event
    RowId id;
    const bool *omitted = nullptr;
};

// Two cursors: one over the key's target rows, by start, and one over its memos. An instant must last until that cursor
// is placed again.
class Stored {
public:
    virtual const TargetRow *first_row() = 0;
    virtual const TargetRow *last_row() = 0;
    virtual const TargetRow *last_row_before(Value instant) = 0;
    virtual const TargetRow *first_row_from(Value instant) = 0;
    virtual const TargetRow *next_row() = 0;

    virtual const Memo *last_memo() = 0;
    virtual const Memo *first_memo_from(std::optional<Value> instant) = 0;
    virtual const Memo *next_memo() = 0;

protected:
    ~Stored() = default;
};

// Stored never shows the effect of these calls.
class Changes {
public:
    virtual void insert_row(const TargetRow &row) = 0;
    virtual void update_row(const TargetRow &row) = 0;
    // Only the period, and who closed it, differ from what is stored.
    virtual void move_row(const TargetRow &row) = 0;
    virtual void delete_row(RowId id) = 0;

    virtual void remember(const Memo &memo) = 0;
    virtual void forget(RowId id) = 0;

protected:
    ~Changes() = default;
};

} // namespace cdc::scd
