// One key's target rows and ledger in memory, behind the fold's ports.
#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "scd/overwrite.h"

namespace cdc::scd::test {

// Held values that differ only in their last digit are equal but not identical, like 1.0 and 1.00.
using Cell = std::optional<int>;
using Tuple = std::vector<Cell>;

inline bool equal_cells(Cell a, Cell b)
{
    return a && b ? *a / 10 == *b / 10 : a == b;
}

constexpr int max_width = 4;
using Omitted = std::optional<std::array<bool, max_width>>;

struct Input {
    Operation operation = Operation::Upsert;
    Tuple values;
    Tuple sequence;
    Cell observed;
    Omitted omitted{};
};

struct Batch {
    std::vector<Input> events; // in order of arrival
    std::vector<Tuple> truncates;
};

struct Period {
    Tuple values;
    Tuple previous;
    bool deleted = false;
    int from = 0;
    Cell to;
    // Given on insert, as a surrogate key is. Not compared.
    std::uint64_t id = 0;

    bool operator==(const Period &other) const
    {
        return values == other.values && previous == other.previous && deleted == other.deleted && from == other.from &&
               to == other.to;
    }
};

struct Writes {
    int inserted = 0;
    int updated = 0;
    int moved = 0;
    int deleted = 0;
    int ledger = 0;

    int target() const { return inserted + updated + moved + deleted; }
};

// Every value is a pointer, and is overwritten as soon as the ports allow, so that a missing copy shows.
class MemoryCells final : public Cells {
public:
    int compare(int, Value a, Value b) override { return read(a) - read(b); }
    bool equal(int, Value a, Value b) override { return equal_cells(read(a), read(b)); }
    bool identical(int, Value a, Value b) override { return read(a) == read(b); }
    std::size_t size(int, Value) override { return sizeof(int); }
    void *allocate(std::size_t bytes) override;
    void release(void *memory) override;
    void allow_cancel() override {}

    static int read(Value value) { return *reinterpret_cast<const int *>(value); }
    std::size_t allocated() const { return allocated_; }

private:
    std::map<void *, std::vector<char>> blocks_;
    std::size_t allocated_ = 0;
};

class MemoryKey final : Stored, Changes {
public:
    explicit MemoryKey(const Rules &rules) : rules_(rules) {}

    Writes apply(const Batch &batch);

    const std::vector<Period> &rows() const { return now_.rows; }
    std::size_t ledger_size() const { return now_.notes.size(); }
    // In the last batch.
    int rows_read() const { return rows_read_; }
    std::size_t bytes_allocated() const { return bytes_allocated_; }

private:
    struct Note {
        MemoKind kind;
        bool deleted;
        Tuple values;
        Tuple sequence;
        std::uint64_t id;
        Omitted omitted;
    };

    struct Tables {
        std::vector<Period> rows;
        std::vector<Note> notes;
    };

    // Lends out tuples as Rows until it is reset.
    class Lender {
    public:
        Row lend(const Tuple &tuple);
        Value lend(int value) { return lend(Tuple{value}).values[0]; }
        const bool *lend(const Omitted &omitted);
        void reset();

    private:
        struct Loan {
            int numbers[max_width];
            Value values[max_width];
            bool nulls[max_width];
        };
        std::list<Loan> lent_;
        std::list<Loan> spoiled_;
    };

    class Events;

    const TargetRow *first_row() override { return row_at(0); }
    const TargetRow *last_row() override;
    const TargetRow *last_row_before(Value instant) override;
    const TargetRow *first_row_from(Value instant) override;
    const TargetRow *next_row() override;
    const Memo *last_memo() override;
    const Memo *first_memo_from(std::optional<Value> instant) override;
    const Memo *next_memo() override;

    void insert_row(const TargetRow &row) override;
    void update_row(const TargetRow &row) override;
    void move_row(const TargetRow &row) override;
    void delete_row(RowId id) override;
    void remember(const Memo &memo) override;
    void forget(RowId id) override;

    std::vector<Input> sorted_events(const Batch &batch);
    int rows_before(Value instant) const;
    const TargetRow *row_at(int index);
    const Memo *memo_at(int index);
    Period period_of(const TargetRow &row, std::uint64_t id) const;

    Rules rules_;
    std::vector<Tuple> truncates_;
    Tables now_;
    Tables next_;
    std::vector<Period> written_;
    Writes writes_;
    std::uint64_t last_id_ = 0;
    int rows_read_ = 0;
    std::size_t bytes_allocated_ = 0;

    int row_index_ = 0;
    TargetRow row_;
    Lender row_lender_;
    int memo_index_ = 0;
    Memo memo_;
    Lender memo_lender_;
};

} // namespace cdc::scd::test
