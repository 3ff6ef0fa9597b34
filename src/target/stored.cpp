#include "target/stored.h"

#include "model/column_fit.h"
#include "pg/array.h"
#include "scd/periods.h"

namespace cdc::target {
namespace {

using Bound = pg::IndexCursor::Bound;

// A name for each column of the shape, or null for one that is not read.
Vec<const char *> probed_columns(const Layout &layout)
{
    const FlowOptions &options = layout.flow.options;
    Vec<const char *> names;
    for (const TargetColumn &column : layout.shape.all()) {
        const char *name = names.push(column.role->is(Role::Probed) ? column.name : nullptr);
        if (name != nullptr && !column.role->is(Role::Assignable))
            require_readable_as(options.target, name, column.type);
    }
    if (layout.flow.keeps_history())
        require_sequence_collation(options.target, options.valid_from_column, layout.instant_type());
    return names;
}

scd::RowId id_of(const pg::IndexCursor &cursor)
{
    ItemPointerData place = cursor.place();
    return {cursor.table(), (uint64{ItemPointerGetBlockNumber(&place)} << 16) | ItemPointerGetOffsetNumber(&place)};
}

bool has_pages(Oid table)
{
    Relation relation = table_open(table, RowExclusiveLock);
    const bool any = RelationGetNumberOfBlocks(relation) > 0;
    table_close(relation, NoLock);
    return any;
}

} // namespace

ItemPointerData place_of(scd::RowId id)
{
    ItemPointerData place;
    ItemPointerSet(&place, static_cast<BlockNumber>(id.place >> 16), static_cast<OffsetNumber>(id.place));
    return place;
}

RowCursor::RowCursor(const Layout &layout, Snapshot snapshot)
    : layout_(layout),
      cursor_(layout.flow.target(), layout.flow.target_order(), layout.keys.size(), probed_columns(layout), snapshot),
      from_(layout.shape.position_of(&FlowOptions::valid_from_column)),
      to_(layout.shape.position_of(&FlowOptions::valid_to_column)),
      deleted_(layout.shape.position_of(&FlowOptions::is_deleted_column)),
      flag_(layout.shape.position_of(&FlowOptions::is_current_column))
{
    row_.values = row_of(cursor_.values(), cursor_.nulls(), layout.shape.position_of(held_role));
    if (const char *flag = layout.flow.options.is_current_column)
        flag_type_ = pg::required_column(layout.flow.target(), flag).type.oid;
    row_.changed_by =
        row_of(cursor_.values(), cursor_.nulls(), layout.shape.position_of(&FlowOptions::changed_by_column));
    row_.closed_by =
        row_of(cursor_.values(), cursor_.nulls(), layout.shape.position_of(&FlowOptions::closed_by_column));
    if (layout.flow.keeps_previous())
        row_.previous = row_of(cursor_.values(), cursor_.nulls(), layout.shape.position_of(previous_role));
}

const scd::TargetRow *RowCursor::seek(const Datum *key, std::optional<Bound> bound, ScanDirection direction)
{
    cursor_.seek(key, bound, direction);
    return next();
}

const scd::TargetRow *RowCursor::last_of(const Datum *key)
{
    if (!cursor_.find_last(key))
        return nullptr;
    return is_stray() ? seek(key, std::nullopt, BackwardScanDirection) : take_row();
}

const scd::TargetRow *RowCursor::next()
{
    while (cursor_.next()) {
        const bool stray = is_stray();
        if (!stray && !layout_.is_unknown_member(row_.values))
            return take_row();
        if (stray && on_stray_)
            (*on_stray_)(row_.values);
    }
    return nullptr;
}

bool RowCursor::is_stray() const
{
    return (layout_.flow.keeps_history() && cursor_.nulls()[from_]) ||
           std::any_of(layout_.keys.begin(), layout_.keys.end(), [&](int key) { return row_.values.nulls[key]; });
}

const scd::TargetRow *RowCursor::take_row()
{
    const scd::Row stored = row_of(cursor_.values(), cursor_.nulls());
    const scd::Value to = stored.values[to_];
    const bool open = stored.nulls[to_] || (layout_.open_end && layout_.compare_instants(to, *layout_.open_end) == 0);
    row_.from = stored.values[from_];
    row_.to = open ? std::nullopt : std::optional(to);
    row_.deleted = DatumGetBool(stored.values[deleted_]);
    row_.id = id_of(cursor_);
    return &row_;
}

bool RowCursor::flag_is_right() const
{
    const FlowOptions &options = layout_.flow.options;
    if (options.is_current_column == nullptr || cursor_.nulls()[flag_])
        return options.is_current_column == nullptr;

    const Datum flag = cursor_.values()[flag_];
    if (flag_type_ == BOOLOID)
        return DatumGetBool(flag) == !row_.to;
    const char *shown = flag_type_ == BPCHAROID ? TextDatumGetCString(OidFunctionCall1(F_RTRIM_TEXT, flag))
                                                : pg::to_text(flag, flag_type_);
    return same_text(shown, flag_text(options, !row_.to));
}

void for_each_row_and_next(const Layout &layout, Snapshot snapshot,
                           Callback<void(const scd::TargetRow &, const scd::TargetRow *)> visit)
{
    RowCursor rows(layout, snapshot);
    scd::RowHolder earlier(layout.rules, layout.cells);
    MemoryContext scratch = new_context();
    for (const scd::TargetRow *row = rows.first_of_all(); row != nullptr; row = rows.next()) {
        per_row(scratch, [&] {
            if (!layout.flow.keeps_history()) {
                visit(*row, nullptr);
                return;
            }
            if (earlier)
                visit(*earlier, layout.compare_keys(earlier->values, row->values) == 0 ? row : nullptr);
            earlier.assign(*row);
        });
    }
    if (earlier)
        visit(*earlier, nullptr);
    rows.close();
}

StoredRows::StoredRows(const Layout &layout, std::optional<Snapshot> snapshot)
    : layout_(layout), key_(make_array<Datum>(layout.keys.size())), previous_nulls_(make_array<bool>(layout.width())),
      omitted_(make_array<bool>(layout.width()))
{
    if (!snapshot)
        return;
    rows_ = make<RowCursor>(layout, *snapshot);
    if (layout.rules.recall == scd::Recall::Nothing)
        return;
    ledger_ = checked_ledger_shape(layout);
    if (has_pages(layout.flow.options.ledger))
        memos_ = make<pg::IndexCursor>(layout.flow.options.ledger, ledger_order(layout), layout.keys.size(),
                                       pg::names_of(ledger_->columns), *snapshot);
}

void StoredRows::expect(Span<TupleTableSlot *> rows, Span<int> keys)
{
    if (rows_ != nullptr)
        rows_->expect(rows, keys);
    if (memos_ != nullptr)
        memos_->expect(rows, keys);
}

void StoredRows::set_key(scd::Row values)
{
    for (int i = 0; i < layout_.keys.size(); i++)
        key_[i] = values.values[layout_.keys[i]];
}

void StoredRows::close()
{
    if (rows_ != nullptr)
        rows_->close();
    if (memos_ != nullptr)
        memos_->close();
}

const scd::TargetRow *StoredRows::last_row()
{
    return rows_ != nullptr ? rows_->last_of(key_) : nullptr;
}

const scd::TargetRow *StoredRows::last_row_before(scd::Value instant)
{
    return rows_->seek(key_, Bound{BTLessStrategyNumber, instant}, BackwardScanDirection);
}

const scd::TargetRow *StoredRows::first_row_from(scd::Value instant)
{
    return rows_->seek(key_, Bound{BTGreaterEqualStrategyNumber, instant}, ForwardScanDirection);
}

const scd::Memo *StoredRows::first_memo_from(std::optional<scd::Value> instant)
{
    return seek_memo(instant ? std::optional(Bound{BTGreaterEqualStrategyNumber, *instant}) : std::nullopt,
                     ForwardScanDirection);
}

const scd::Memo *StoredRows::seek_memo(std::optional<Bound> bound, ScanDirection direction)
{
    if (memos_ == nullptr)
        return nullptr;
    memos_->seek(key_, bound, direction);
    return next_memo();
}

const scd::Memo *StoredRows::next_memo()
{
    if (!memos_->next())
        return nullptr;
    const int16 kind = DatumGetInt16(memos_->values()[ledger_->kind]);
    if (memos_->nulls()[layout_.width()] || memos_->nulls()[ledger_->kind] || kind < 0 || kind >= truncate_kind)
        fail_on_damaged_ledger(layout_.flow);
    memo_ = {static_cast<scd::MemoKind>(kind), DatumGetBool(memos_->values()[ledger_->deleted]),
             row_of(memos_->values(), memos_->nulls()), row_of(memos_->values(), memos_->nulls(), layout_.width()),
             id_of(*memos_)};
    if (ledger_->cleared && !memos_->nulls()[*ledger_->cleared]) {
        with_scratch_memory([&] {
            const Vec<int32> cleared = pg::integers_of(memos_->values()[*ledger_->cleared]);
            for (int i = 0; i < layout_.width(); i++)
                omitted_[i] = !cleared.contains(number_of(layout_.held[i]->id));
        });
        memo_.omitted = omitted_;
    }
    if (memo_.kind == scd::MemoKind::Previous && layout_.flow.keeps_previous()) {
        // Its keys are there for the index. A key has no previous value.
        std::copy_n(memo_.values.nulls, layout_.width(), previous_nulls_);
        for (const int key : layout_.keys)
            previous_nulls_[key] = true;
        memo_.values.nulls = previous_nulls_;
    }
    return &memo_;
}

} // namespace cdc::target
