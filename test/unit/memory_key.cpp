#include "memory_key.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace cdc::scd::test {
namespace {

constexpr char spoiled_byte = 0x55;
constexpr int spoiled_number = -777;

Tuple tuple_of(Row row, int count)
{
    Tuple tuple(count);
    for (int i = 0; row && i < count; i++) {
        if (!row.nulls[i])
            tuple[i] = MemoryCells::read(row.values[i]);
    }
    return tuple;
}

template <typename T>
T take(std::vector<T> &all, RowId id)
{
    const auto found = std::find_if(all.begin(), all.end(), [&](const T &each) { return each.id == id.place; });
    if (found == all.end())
        throw std::logic_error("the fold changed a row twice, or one that is not stored");
    T taken = *found;
    all.erase(found);
    return taken;
}

} // namespace

void *MemoryCells::allocate(std::size_t bytes)
{
    std::vector<char> block(bytes, spoiled_byte);
    void *memory = block.data();
    blocks_[memory] = std::move(block);
    allocated_ += bytes;
    return memory;
}

void MemoryCells::release(void *memory)
{
    std::vector<char> &block = blocks_.at(memory);
    std::fill(block.begin(), block.end(), spoiled_byte);
}

Row MemoryKey::Lender::lend(const Tuple &tuple)
{
    Loan &loan = lent_.emplace_back();
    for (std::size_t i = 0; i < tuple.size(); i++) {
        loan.numbers[i] = tuple[i].value_or(spoiled_number);
        loan.values[i] = tuple[i] ? reinterpret_cast<Value>(&loan.numbers[i]) : 0;
        loan.nulls[i] = !tuple[i];
    }
    return {loan.values, loan.nulls};
}

const bool *MemoryKey::Lender::lend(const Omitted &omitted)
{
    if (!omitted)
        return nullptr;
    Loan &loan = lent_.emplace_back();
    std::copy(omitted->begin(), omitted->end(), loan.nulls);
    return loan.nulls;
}

void MemoryKey::Lender::reset()
{
    for (Loan &loan : lent_) {
        std::fill_n(loan.numbers, max_width, spoiled_number);
        std::fill_n(loan.nulls, max_width, false);
    }
    spoiled_.splice(spoiled_.end(), lent_);
}

class MemoryKey::Events final : public RepeatableEvents {
public:
    explicit Events(std::vector<Input> inputs) : inputs_(std::move(inputs)) {}

    const Event *next() override
    {
        lender_.reset();
        if (next_ == inputs_.size())
            return nullptr;
        const Input &input = inputs_[next_++];
        event_ = {input.operation, lender_.lend(input.values), lender_.lend(input.sequence), std::nullopt};
        if (input.observed)
            event_.observed = lender_.lend(*input.observed);
        event_.omitted = lender_.lend(input.omitted);
        return &event_;
    }

    void restart() override { next_ = 0; }

private:
    std::vector<Input> inputs_;
    std::size_t next_ = 0;
    Event event_;
    Lender lender_;
};

// Does what a reader does: stores new truncates, touches the key for them, and sorts.
std::vector<Input> MemoryKey::sorted_events(const Batch &batch)
{
    std::vector<Tuple> fresh;
    for (const Tuple &truncate : batch.truncates) {
        if (rules_.deletes != Deletes::Ignore && std::count(truncates_.begin(), truncates_.end(), truncate) == 0) {
            truncates_.push_back(truncate);
            fresh.push_back(truncate);
        }
    }
    std::sort(truncates_.begin(), truncates_.end());
    std::sort(fresh.begin(), fresh.end());
    if (rules_.retime)
        return batch.events;

    std::vector<Input> events(batch.events.rbegin(), batch.events.rend());
    if (!fresh.empty()) {
        const Tuple &from = rules_.recall == Recall::LastInstant ? fresh.back() : fresh.front();
        events.push_back({Operation::Touch, Tuple(rules_.width), from, std::nullopt});
    }
    std::stable_sort(events.begin(), events.end(),
                     [](const Input &a, const Input &b) { return a.sequence < b.sequence; });
    return events;
}

Writes MemoryKey::apply(const Batch &batch)
{
    Events events(sorted_events(batch));
    Lender lender;
    std::vector<Row> truncates(truncates_.size());
    std::transform(truncates_.begin(), truncates_.end(), truncates.begin(),
                   [&](const Tuple &truncate) { return lender.lend(truncate); });

    next_ = now_;
    written_.clear();
    writes_ = {};
    rows_read_ = 0;
    MemoryCells cells;
    const Truncates all{truncates.data(), static_cast<int>(truncates.size())};
    if (rules_.overwrites())
        Overwriter(rules_, cells, *this, *this, all).fold_key(events);
    else
        Fold(rules_, cells, *this, *this, all).fold_key(events);
    bytes_allocated_ = cells.allocated();

    now_ = next_;
    now_.rows.insert(now_.rows.end(), written_.begin(), written_.end());
    std::sort(now_.rows.begin(), now_.rows.end(), [](const Period &a, const Period &b) { return a.from < b.from; });
    const auto order = [](const Note &note) { return std::tie(note.sequence[0], note.kind, note.sequence); };
    std::sort(now_.notes.begin(), now_.notes.end(), [&](const Note &a, const Note &b) { return order(a) < order(b); });
    return writes_;
}

const TargetRow *MemoryKey::row_at(int index)
{
    row_lender_.reset();
    row_index_ = index;
    if (index < 0 || index >= static_cast<int>(now_.rows.size()))
        return nullptr;
    rows_read_++;
    const Period &period = now_.rows[index];
    row_ = {};
    row_.values = row_lender_.lend(period.values);
    row_.deleted = period.deleted;
    row_.id.place = period.id;
    if (rules_.type == Type::Previous)
        row_.previous = row_lender_.lend(period.previous);
    if (rules_.type == Type::History)
        row_.from = row_lender_.lend(period.from);
    if (period.to)
        row_.to = row_lender_.lend(*period.to);
    return &row_;
}

int MemoryKey::rows_before(Value instant) const
{
    return static_cast<int>(std::count_if(now_.rows.begin(), now_.rows.end(),
                                          [&](const Period &row) { return row.from < MemoryCells::read(instant); }));
}

const TargetRow *MemoryKey::last_row()
{
    return row_at(static_cast<int>(now_.rows.size()) - 1);
}

const TargetRow *MemoryKey::last_row_before(Value instant)
{
    return row_at(rows_before(instant) - 1);
}

const TargetRow *MemoryKey::first_row_from(Value instant)
{
    return row_at(rows_before(instant));
}

const TargetRow *MemoryKey::next_row()
{
    return row_at(row_index_ + 1);
}

const Memo *MemoryKey::memo_at(int index)
{
    memo_lender_.reset();
    memo_index_ = index;
    if (index < 0 || index >= static_cast<int>(now_.notes.size()))
        return nullptr;
    rows_read_++;
    const Note &note = now_.notes[index];
    memo_ = {note.kind, note.deleted, memo_lender_.lend(note.values), memo_lender_.lend(note.sequence), {0, note.id}};
    memo_.omitted = memo_lender_.lend(note.omitted);
    return &memo_;
}

const Memo *MemoryKey::last_memo()
{
    return memo_at(static_cast<int>(now_.notes.size()) - 1);
}

const Memo *MemoryKey::first_memo_from(std::optional<Value> instant)
{
    return memo_at(static_cast<int>(std::count_if(now_.notes.begin(), now_.notes.end(), [&](const Note &note) {
        return instant && note.sequence[0] < MemoryCells::read(*instant);
    })));
}

const Memo *MemoryKey::next_memo()
{
    return memo_at(memo_index_ + 1);
}

Period MemoryKey::period_of(const TargetRow &row, std::uint64_t id) const
{
    Period period;
    period.id = id;
    period.values = tuple_of(row.values, rules_.width);
    period.deleted = row.deleted;
    if (rules_.type == Type::Previous)
        period.previous = tuple_of(row.previous, rules_.width);
    if (rules_.type == Type::History)
        period.from = MemoryCells::read(row.from);
    if (row.to)
        period.to = MemoryCells::read(*row.to);
    return period;
}

void MemoryKey::insert_row(const TargetRow &row)
{
    written_.push_back(period_of(row, ++last_id_));
    writes_.inserted++;
}

void MemoryKey::update_row(const TargetRow &row)
{
    written_.push_back(period_of(row, take(next_.rows, row.id).id));
    writes_.updated++;
}

void MemoryKey::move_row(const TargetRow &row)
{
    Period period = take(next_.rows, row.id);
    const Period wanted = period_of(row, period.id);
    period.from = wanted.from;
    period.to = wanted.to;
    written_.push_back(period);
    writes_.moved++;
}

void MemoryKey::delete_row(RowId id)
{
    take(next_.rows, id);
    writes_.deleted++;
}

void MemoryKey::remember(const Memo &memo)
{
    Tuple sequence = tuple_of(memo.sequence, memo.kind == MemoKind::Event ? rules_.sequence_count : 1);
    sequence.resize(rules_.sequence_count);
    Omitted omitted;
    if (memo.omitted != nullptr)
        std::copy_n(memo.omitted, rules_.width, omitted.emplace().begin());
    next_.notes.push_back(
        {memo.kind, memo.deleted, tuple_of(memo.values, rules_.width), sequence, ++last_id_, omitted});
    writes_.ledger++;
}

void MemoryKey::forget(RowId id)
{
    take(next_.notes, id);
    writes_.ledger++;
}

} // namespace cdc::scd::test
