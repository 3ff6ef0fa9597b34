#include "target/stored.h"

#include "pg/error.h"
#include "pg/sql.h"
#include "target/helpers.h"
#include "target/tables.h"

namespace cdc::target {
namespace {

using Bound = pg::IndexCursor::Bound;

// After the held and the previous values.
enum : int { from_column, to_column, deleted_column, flag_column };

int meta_start(const Layout &layout)
{
    return layout.flow.keeps_previous() ? 2 * layout.width() : layout.width();
}

// Values are read without conversion, so a column that its owner retyped would be misread.
void check_type(Oid table, const char *name, pg::Type type)
{
    if (name == nullptr)
        return;
    const pg::Column column = pg::required_column(table, name);
    type.collation = column.type.collation;
    require_to_fit(table, column, type);
}

// The index on this column must sort as the fold does.
void check_collation(Oid table, const char *name, pg::Type type)
{
    if (name != nullptr && pg::required_column(table, name).type.collation != type.collation)
        fail(ERRCODE_COLLATION_MISMATCH,
             psprintf("column \"%s\" of %s has another collation than sequence_by", name, pg::qualified_name(table)),
             psprintf("Alter it to type %s COLLATE %s.", pg::type_name(type), pg::collation_name(type.collation)));
}

Vec<const char *> row_columns(const Layout &layout)
{
    const FlowOptions &options = layout.flow.options;
    Vec<const char *> names;
    const auto add = [&](const char *name, pg::Type type) { check_type(options.target, names.push(name), type); };

    for (int i = 0; i < layout.width(); i++)
        add(layout.held[i]->target_name, layout.types[i]);
    for (int i = 0; layout.flow.keeps_previous() && i < layout.width(); i++)
        add(layout.held[i]->previous_name, layout.types[i]);
    add(options.valid_from_column, layout.instant_type());
    check_collation(options.target, options.valid_from_column, layout.instant_type());
    add(options.valid_to_column, layout.instant_type());
    add(options.is_deleted_column, pg::plain_type(BOOLOID));
    names.push(options.is_current_column);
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

void fail_on_damaged_ledger(const Flow &flow)
{
    fail(ERRCODE_DATA_CORRUPTED,
         psprintf("ledger %s of flow %s has a row with no valid kind, key or sequence",
                  pg::qualified_name(flow.options.ledger), flow.name()),
         "Restore the ledger from a backup, or delete the row that was written by hand.");
}

Vec<const char *> ledger_columns(const Layout &layout)
{
    require_helper_tables(layout.flow);
    const Oid ledger = layout.flow.options.ledger;
    Vec<const char *> names;
    for (const FlowColumn *column : layout.held)
        names.push(ledger_value_name(*column));
    for (int i = 0; i < layout.rules.sequence_count; i++)
        names.push(ledger_sequence_name(i));
    for (int i = 0; i < names.size(); i++)
        check_type(ledger, names[i], layout.types[i]);
    check_collation(ledger, ledger_sequence_name(0), layout.instant_type());
    check_type(ledger, names.push("kind"), pg::plain_type(INT2OID));
    check_type(ledger, names.push("deleted"), pg::plain_type(BOOLOID));
    return names;
}

RowCursor::RowCursor(const Layout &layout, scd::Cells &cells, Snapshot snapshot)
    : layout_(layout), cells_(cells),
      cursor_(layout.flow.target(), layout.target_order(), layout.keys.size(), row_columns(layout), snapshot)
{
    row_.values = row_of(cursor_.values(), cursor_.nulls());
    if (layout.flow.keeps_previous())
        row_.previous = row_of(cursor_.values(), cursor_.nulls(), layout.width());
}

const scd::TargetRow *RowCursor::seek(const Datum *key, std::optional<Bound> bound, ScanDirection direction)
{
    cursor_.seek(key, bound, direction);
    return next();
}

const scd::TargetRow *RowCursor::last_of(const Datum *key)
{
    cursor_.seek_last(key);
    if (!cursor_.next())
        return nullptr;
    return is_stray() ? seek(key, std::nullopt, BackwardScanDirection) : take_row();
}

const scd::TargetRow *RowCursor::next()
{
    while (cursor_.next()) {
        if (!is_stray())
            return take_row();
        if (on_stray_)
            (*on_stray_)(row_.values);
    }
    return nullptr;
}

bool RowCursor::is_stray() const
{
    return (layout_.flow.keeps_history() && cursor_.nulls()[meta_start(layout_) + from_column]) ||
           std::any_of(layout_.keys.begin(), layout_.keys.end(), [&](int key) { return row_.values.nulls[key]; });
}

const scd::TargetRow *RowCursor::take_row()
{
    const scd::Row meta = row_of(cursor_.values(), cursor_.nulls(), meta_start(layout_));
    const scd::Value to = meta.values[to_column];
    const bool open =
        meta.nulls[to_column] || (layout_.open_end && cells_.compare(layout_.width(), to, *layout_.open_end) == 0);
    row_.from = meta.values[from_column];
    row_.to = open ? std::nullopt : std::optional(to);
    row_.deleted = DatumGetBool(meta.values[deleted_column]);
    row_.id = id_of(cursor_);
    return &row_;
}

bool RowCursor::flag_is_right() const
{
    const FlowOptions &options = layout_.flow.options;
    const int column = meta_start(layout_) + flag_column;
    if (options.is_current_column == nullptr || cursor_.nulls()[column])
        return options.is_current_column == nullptr;

    const Oid type = pg::required_column(options.target, options.is_current_column).type.oid;
    const Datum flag = cursor_.values()[column];
    if (type == BOOLOID)
        return DatumGetBool(flag) == !row_.to;
    const char *expected = row_.to ? options.flag_false : options.flag_true;
    const char *shown =
        type == BPCHAROID ? TextDatumGetCString(OidFunctionCall1(F_RTRIM_TEXT, flag)) : pg::to_text(flag, type);
    return same_text(shown, expected != nullptr ? expected : row_.to ? "false" : "true");
}

StoredRows::StoredRows(const Layout &layout, scd::Cells &cells, Snapshot snapshot)
    : layout_(layout), key_(make_array<Datum>(layout.keys.size())), previous_nulls_(make_array<bool>(layout.width()))
{
    if (snapshot == nullptr)
        return;
    rows_ = make<RowCursor>(layout, cells, snapshot);
    if (layout.rules.recall == scd::Recall::Nothing)
        return;
    const Vec<const char *> columns = ledger_columns(layout);
    if (has_pages(layout.flow.options.ledger))
        memos_ = make<pg::IndexCursor>(layout.flow.options.ledger, layout.ledger_order(), layout.keys.size(), columns,
                                       snapshot);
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
    const Datum *after_sequence = memos_->values() + layout_.types.size();
    const int16 kind = DatumGetInt16(after_sequence[0]);
    if (memos_->nulls()[layout_.width()] || memos_->nulls()[layout_.types.size()] || kind < 0 || kind >= truncate_kind)
        fail_on_damaged_ledger(layout_.flow);
    memo_ = {static_cast<scd::MemoKind>(kind), DatumGetBool(after_sequence[1]),
             row_of(memos_->values(), memos_->nulls()), row_of(memos_->values(), memos_->nulls(), layout_.width()),
             id_of(*memos_)};
    if (memo_.kind == scd::MemoKind::Previous) {
        // Its keys are there for the index. A key has no previous value.
        std::copy_n(memo_.values.nulls, layout_.width(), previous_nulls_);
        for (const int key : layout_.keys)
            previous_nulls_[key] = true;
        memo_.values.nulls = previous_nulls_;
    }
    return &memo_;
}

} // namespace cdc::target
