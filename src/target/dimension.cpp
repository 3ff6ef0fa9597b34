#include "target/dimension.h"

#include "target/ledger.h"

namespace cdc::target {

Dimension::Dimension(const Layout &layout, Snapshot snapshot, catalog::BatchId &batch_id)
    : layout_(layout), snapshot_(snapshot), cells_(layout.types), stored_(layout, cells_, snapshot),
      writer_(layout, batch_id), room_(layout)
{
    if (room_.can_overflow_by_merging())
        fitting_ = make<FittingEvents>(layout, cells_, room_);
    if (layout.flow.progress.has_truncates)
        for_each_truncate(layout, [&](scd::Row sequence) { insert_truncate(sequence); });
}

bool Dimension::insert_truncate(scd::Row sequence)
{
    const scd::Columns columns = layout_.rules.sequence(cells_);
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
    if (!insert_truncate(sequence))
        return false;
    has_new_truncate_ = true;
    writer_.remember_truncate(sequence);
    return true;
}

void Dimension::for_each_key_from(scd::Value instant, Callback<void(scd::Row)> visit)
{
    if (snapshot_ == nullptr)
        return;

    RowCursor rows(layout_, cells_, snapshot_);
    for (const scd::TargetRow *row = rows.first_of_all(); row != nullptr; row = rows.next()) {
        if (!row->to || cells_.compare(layout_.width(), *row->to, instant) >= 0)
            visit(row->values);
    }
    rows.close();

    for_each_memo_from(layout_, cells_, instant, snapshot_, visit);
}

void Dimension::fold(scd::Row key, scd::KeyEvents &events, FittingEvents::Reject reject)
{
    if (fold_ == nullptr)
        in_context(context_, [&] { fold_ = make<scd::Fold>(layout_.rules, cells_, stored_, writer_, truncates()); });
    stored_.set_key(key);
    writer_.set_key(key);
    if (fitting_ != nullptr)
        fitting_->start(events, stored_.last_row(), reject);
    fold_->fold_key(fitting_ != nullptr ? *fitting_ : events);
}

void Dimension::close()
{
    stored_.close();
    writer_.end_direct_load();
}

void Dimension::write(Counts &counts, Progress &progress)
{
    close();
    writer_.write(counts, progress);
    progress.has_truncates = progress.has_truncates || has_new_truncate_;
}

} // namespace cdc::target
