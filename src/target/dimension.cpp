#include "target/dimension.h"

namespace cdc::target {

using pg::Ident;
using pg::Sql;
using pg::Table;

Dimension::Dimension(const Layout &layout, Snapshot snapshot)
    : layout_(layout), snapshot_(snapshot), cells_(layout.types), stored_(layout, cells_, snapshot), writer_(layout),
      room_(layout)
{
    if (room_.can_overflow_by_merging())
        fitting_ = make<FittingEvents>(layout, cells_, room_);
    if (layout.flow.progress.has_truncates)
        load_truncates();
}

void Dimension::load_truncates()
{
    Vec<const char *> sequence;
    for (int i = 0; i < layout_.rules.sequence_count; i++)
        sequence.push(ledger_sequence_name(i));
    Sql sql;
    sql << "SELECT " << pg::name_list(sequence) << " FROM " << Table{layout_.flow.options.ledger} << " WHERE "
        << Ident{layout_.ledger_order()[0]} << " IS NULL AND kind = " << truncate_kind;
    pg::query(sql, {}, [&](TupleTableSlot *row) {
        if (row->tts_isnull[0])
            fail_on_damaged_ledger(layout_.flow);
        insert_truncate(row_of(row->tts_values, row->tts_isnull));
        return true;
    });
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

    pg::IndexCursor memos(layout_.flow.options.ledger, layout_.ledger_order(), layout_.keys.size(),
                          ledger_columns(layout_), snapshot_);
    for (memos.seek(nullptr, std::nullopt, ForwardScanDirection); memos.next();) {
        const auto is_null = [&](int column) { return memos.nulls()[column]; };
        if (is_null(layout_.keys[0]))
            continue;
        if (is_null(layout_.width()) || std::any_of(layout_.keys.begin(), layout_.keys.end(), is_null))
            fail_on_damaged_ledger(layout_.flow);
        if (cells_.compare(layout_.width(), memos.values()[layout_.width()], instant) >= 0)
            visit(row_of(memos.values(), memos.nulls()));
    }
    memos.close();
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

void Dimension::write(int64 batch_id, Counts &counts, Progress &progress)
{
    close();
    writer_.write(batch_id, counts, progress);
    progress.has_truncates = progress.has_truncates || has_new_truncate_;
}

void prune_ledger(const Layout &layout, Datum instant)
{
    const Oid type = layout.instant_type().oid;
    const Table ledger{layout.flow.options.ledger};
    const Ident sequence{ledger_sequence_name(0)};
    const pg::Operator before{type, BTLessStrategyNumber};

    // verify needs the last truncate, to know which of the source's rows no longer count.
    Sql sql;
    sql << "DELETE FROM " << ledger << " WHERE " << sequence << before << "$1 AND (kind <> " << truncate_kind << " OR "
        << sequence << before << "(SELECT max(" << sequence << ") FROM " << ledger << " WHERE "
        << Ident{layout.ledger_order()[0]} << " IS NULL))";
    pg::execute(sql, {{type, instant}});
}

} // namespace cdc::target
