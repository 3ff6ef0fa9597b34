#include "target/dimension.h"

#include "model/error_context.h"
#include "model/lateness.h"
#include "scd/conform.h"
#include "scd/fill.h"
#include "scd/fold.h"
#include "scd/overwrite.h"
#include "scd/prepend.h"
#include "scd/rewind.h"
#include "target/damage.h"
#include "target/erased.h"
#include "target/live_rows.h"
#include "target/repeated_events.h"
#include "target/room.h"
#include "target/stored.h"
#include "target/tables.h"
#include "target/writer.h"

namespace cdc::target {
namespace {

class Dimension final : public Writing {
public:
    explicit Dimension(const Opening &opening);

    void expect(Span<TupleTableSlot *> rows, Span<int> keys) override { stored_.expect(rows, keys); }
    bool take(scd::Row key, scd::KeyEvents &events) override;
    bool fill(scd::Row values, const bool *filled, const scd::Row *set_at) override;
    bool prepend(scd::Row key, scd::KeyPeriods &periods, std::optional<scd::Value> lacking_at) override;
    scd::Row latest_sequence(scd::Row key) override;
    void for_each_erasure(const scd::Event &event, bool is_bad, Callback<void(NullableDatum, scd::Row)> visit) override;
    const char *misfit(const scd::Event &event) const override { return room_.misfit(event); }
    LiveRows *live_rows() override;

    bool add_truncate(scd::Row sequence) override;
    scd::Row last_truncate() const override { return truncates_.empty() ? scd::Row{} : truncates_.back(); }
    void for_each_key_from(scd::Value instant, Callback<void(scd::Row)> visit) override;

    void write(Counts &counts, Progress &progress) override;
    void close() override;
    int64 mend_damage() override;
    bool rewind(scd::Row key, scd::Value instant) override;
    bool seed_ledger() override;
    bool remember_sequences() override;
    int64 conform_rows(Span<ColumnId> ceasing) override;

private:
    bool insert_truncate(scd::Row sequence);
    // Makes one of the objects that walk a key's rows, when it is first needed.
    template <typename Walker, typename... More>
    Walker &provide(Walker *&walker, More... more)
    {
        if (walker == nullptr)
            in_context(context_,
                       [&] { walker = make<Walker>(layout_.rules, layout_.cells, stored_, writer_, more...); });
        return *walker;
    }
    scd::Truncates truncates() const { return {truncates_.begin(), truncates_.size()}; }
    scd::Fold &fold() { return provide(fold_, truncates()); }
    // Returns whether the body changes anything.
    bool change_key(scd::Row key, Action body);

    MemoryContext context_ = CurrentMemoryContext;
    const Layout &layout_;
    // Empty for a new target, in which there is nothing to read.
    std::optional<Snapshot> snapshot_;
    StoredRows stored_;
    Writer writer_;
    Room room_;
    FittingEvents *fitting_ = nullptr;
    RepeatedEvents *repeated_ = nullptr;
    ErasedKeys *erased_ = nullptr;
    // Sorted.
    Vec<scd::Row> truncates_;
    bool has_new_truncate_ = false;
    scd::Fold *fold_ = nullptr;
    scd::Overwriter *overwriter_ = nullptr;
    scd::Filler *filler_ = nullptr;
    scd::Prepender *prepender_ = nullptr;
    scd::Rewinder *rewinder_ = nullptr;
};

Dimension::Dimension(const Opening &opening)
    : layout_(opening.layout), snapshot_(opening.is_new ? std::nullopt : std::optional(opening.snapshot)),
      stored_(layout_, snapshot_), writer_(layout_, opening.batch_id), room_(layout_)
{
    if (room_.can_overflow_by_merging())
        fitting_ = make<FittingEvents>(layout_, room_, opening.rejects);
    if (layout_.rules.overwrites())
        repeated_ = make<RepeatedEvents>(layout_);
    if (pg::exists(layout_.flow.options.erased))
        erased_ = make<ErasedKeys>(layout_, opening.snapshot);
    if (layout_.flow.progress.has_truncates)
        for_each_truncate(layout_, [&](scd::Row sequence) { insert_truncate(sequence); });
    if (opening.is_new)
        writer_.load_directly();
}

LiveRows *Dimension::live_rows()
{
    if (!snapshot_)
        return nullptr;
    return (layout_.pass.inspects ? open_adopted_rows : open_live_rows)(layout_, *snapshot_);
}

bool Dimension::insert_truncate(scd::Row sequence)
{
    const scd::Columns columns = layout_.sequence_columns();
    const auto earlier = [&](scd::Row other) { return columns.compare(other, sequence) < 0; };
    const auto index = std::partition_point(truncates_.begin(), truncates_.end(), earlier) - truncates_.begin();
    if (index < truncates_.size() && columns.compare(truncates_.begin()[index], sequence) == 0)
        return false;

    scd::RowCopy copy(columns);
    copy.assign(sequence);
    truncates_.push(copy.row());
    std::rotate(truncates_.begin() + index, truncates_.end() - 1, truncates_.end());
    return true;
}

bool Dimension::add_truncate(scd::Row sequence)
{
    Assert(fold_ == nullptr);
    if (!insert_truncate(sequence))
        return false;
    has_new_truncate_ = true;
    writer_.remember_truncate(sequence);
    return true;
}

void Dimension::for_each_key_from(scd::Value instant, Callback<void(scd::Row)> visit)
{
    if (!snapshot_)
        return;
    RowCursor rows(layout_, *snapshot_);
    for (const scd::TargetRow *row = rows.first_of_all(); row != nullptr; row = rows.next()) {
        if (!row->to || layout_.compare_instants(*row->to, instant) >= 0)
            visit(row->values);
    }
    rows.close();
    if (layout_.rules.recall != scd::Recall::Nothing)
        for_each_memo_from(layout_, instant, *snapshot_, visit);
}

scd::Row Dimension::latest_sequence(scd::Row key)
{
    stored_.set_key(key);
    return fold().latest_sequence();
}

void Dimension::for_each_erasure(const scd::Event &event, bool is_bad, Callback<void(NullableDatum, scd::Row)> visit)
{
    if (erased_ != nullptr)
        erased_->for_each_erasure(event, is_bad, visit);
}

bool Dimension::take(scd::Row key, scd::KeyEvents &events)
{
    // A source row with that key was rejected, but can still vanish.
    if (layout_.is_unknown_member(key)) {
        while (events.next() != nullptr) {
        }
        return false;
    }
    return change_key(key, [&] {
        if (fitting_ != nullptr)
            fitting_->start(events, stored_.last_row());
        scd::KeyEvents &taken = fitting_ != nullptr ? *fitting_ : events;
        if (repeated_ == nullptr) {
            fold().fold_key(taken);
            return;
        }
        repeated_->take_all(taken);
        provide(overwriter_, truncates()).fold_key(*repeated_);
    });
}

bool Dimension::fill(scd::Row values, const bool *filled, const scd::Row *set_at)
{
    return change_key(values, [&] { provide(filler_).fill_key(values, filled, set_at); });
}

bool Dimension::prepend(scd::Row key, scd::KeyPeriods &periods, std::optional<scd::Value> lacking_at)
{
    return change_key(key, [&] { provide(prepender_, truncates()).prepend_key(periods, lacking_at); });
}

bool Dimension::rewind(scd::Row key, scd::Value instant)
{
    return change_key(key, [&] { provide(rewinder_).rewind_key(instant); });
}

bool Dimension::change_key(scd::Row key, Action body)
{
    const int64 earlier = writer_.change_count();
    at_key(layout_, key, [&] {
        stored_.set_key(key);
        writer_.set_key(key);
        body();
    });
    return writer_.change_count() != earlier;
}

int64 Dimension::mend_damage()
{
    Assert(snapshot_ && fold_ == nullptr);
    int64 count = 0;
    find_damage(
        layout_, *snapshot_, [&](const Damage &) { count++; }, &writer_);
    return count;
}

bool Dimension::seed_ledger()
{
    if (!snapshot_ || !scd::Seeder::is_needed(layout_.rules))
        return false;
    scd::Seeder seeder(layout_.rules, layout_.cells, writer_);
    for_each_row_and_next(layout_, *snapshot_, [&](const scd::TargetRow &row, const scd::TargetRow *next) {
        const bool meets_next = next != nullptr && row.to && layout_.compare_instants(*row.to, next->from) == 0;
        change_key(row.values, [&] { seeder.seed(row, meets_next); });
    });
    return writer_.change_count() > 0;
}

bool Dimension::remember_sequences()
{
    if (!snapshot_ || layout_.rules.recall != scd::Recall::LastInstant || layout_.flow.keeps_history())
        return false;
    scd::Seeder seeder(layout_.rules, layout_.cells, writer_);
    for_each_row_and_next(layout_, *snapshot_, [&](const scd::TargetRow &row, const scd::TargetRow *) {
        change_key(row.values, [&] {
            if (stored_.last_memo() == nullptr)
                seeder.remember_latest(row);
        });
    });
    return writer_.change_count() > 0;
}

int64 Dimension::conform_rows(Span<ColumnId> ceasing)
{
    if (!snapshot_)
        return 0;
    Vec<bool> is_ceasing;
    for (const FlowColumn *column : layout_.held)
        is_ceasing.push(ceasing.contains(column->id));
    scd::Conformer conformer(layout_.rules, layout_.cells, stored_, writer_);
    int64 keys = 0;
    for_each_row_and_next(layout_, *snapshot_, [&](const scd::TargetRow &row, const scd::TargetRow *next) {
        const auto conform = [&] { conformer.conform_key(row.values, ceasing.empty() ? nullptr : is_ceasing.begin()); };
        keys += next == nullptr && change_key(row.values, conform) ? 1 : 0;
    });
    return keys;
}

void Dimension::close()
{
    if (repeated_ != nullptr)
        std::exchange(repeated_, nullptr)->close();
    if (erased_ != nullptr)
        std::exchange(erased_, nullptr)->close();
    stored_.close();
    writer_.end_direct_load();
}

void Dimension::write(Counts &counts, Progress &progress)
{
    close();
    writer_.write(counts, progress);
    progress.has_truncates = progress.has_truncates || has_new_truncate_;

    // Events that are read again may still need it all.
    if (layout_.flow.options.max_lateness == nullptr || layout_.flow.must_reread())
        return;
    if (const std::optional<Datum> earliest = earliest_allowed(layout_)) {
        prune_ledger(layout_, *earliest);
        progress.pruned_before = pg::to_text(*earliest, layout_.instant_type().oid);
    }
}

} // namespace

Writing &open_dimension(const Opening &opening)
{
    if (!opening.is_new)
        ensure_index(opening.layout);
    return *make<Dimension>(opening);
}

} // namespace cdc::target
