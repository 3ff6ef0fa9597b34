// Reads a flow's target and ledger by key, straight from their indexes.
#pragma once

#include "pg/index_cursor.h"
#include "scd/ports.h"
#include "target/ledger.h"

namespace cdc::target {

ItemPointerData place_of(scd::RowId id);

// One key's target rows, or all of them, in order of key and start.
class RowCursor {
public:
    RowCursor(const Layout &layout, Snapshot snapshot);

    const scd::TargetRow *seek(const Datum *key, std::optional<pg::IndexCursor::Bound> bound, ScanDirection direction);
    void expect(Span<TupleTableSlot *> rows, Span<int> keys) { cursor_.expect(rows, keys); }
    // Unlike the others, this does not hide the unknown member.
    const scd::TargetRow *last_of(const Datum *key);
    const scd::TargetRow *first_of_all() { return seek(nullptr, std::nullopt, ForwardScanDirection); }
    // Skips the unknown member, and strays: rows that have no key or start, which only the table's owner can have put
    // there.
    const scd::TargetRow *next();
    // `visit`, which must outlive this object, gets the values of each stray that is skipped.
    void on_stray(Callback<void(scd::Row)> visit) { on_stray_ = visit; }
    // Whether the present row's flag, if there is one, agrees with its period.
    bool flag_is_right() const;
    void close() { cursor_.close(); }

private:
    bool is_stray() const;
    const scd::TargetRow *take_row();

    const Layout &layout_;
    pg::IndexCursor cursor_;
    // Positions in the target's shape.
    int from_;
    int to_;
    int deleted_;
    int flag_;
    Oid flag_type_ = InvalidOid;
    std::optional<Callback<void(scd::Row)>> on_stray_;
    scd::TargetRow row_;
};

// Visits each row, with the key's next period if it has one.
void for_each_row_and_next(const Layout &layout, Snapshot snapshot,
                           Callback<void(const scd::TargetRow &, const scd::TargetRow *)> visit);

class StoredRows final : public scd::Stored {
public:
    // Without a snapshot, nothing is stored yet.
    StoredRows(const Layout &layout, std::optional<Snapshot> snapshot);

    void expect(Span<TupleTableSlot *> rows, Span<int> keys);
    // The values must last until the next call.
    void set_key(scd::Row values);
    void close();

    const scd::TargetRow *first_row() override { return rows_->seek(key_, std::nullopt, ForwardScanDirection); }
    const scd::TargetRow *last_row() override;
    const scd::TargetRow *last_row_before(scd::Value instant) override;
    const scd::TargetRow *first_row_from(scd::Value instant) override;
    const scd::TargetRow *next_row() override { return rows_->next(); }
    const scd::Memo *last_memo() override { return seek_memo(std::nullopt, BackwardScanDirection); }
    const scd::Memo *first_memo_from(std::optional<scd::Value> instant) override;
    const scd::Memo *next_memo() override;

private:
    const scd::Memo *seek_memo(std::optional<pg::IndexCursor::Bound> bound, ScanDirection direction);

    const Layout &layout_;
    Datum *key_;
    RowCursor *rows_ = nullptr;
    pg::IndexCursor *memos_ = nullptr;
    std::optional<LedgerShape> ledger_;
    scd::Memo memo_;
    bool *previous_nulls_;
    bool *omitted_;
};

} // namespace cdc::target
