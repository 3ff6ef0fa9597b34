// Collects a batch's changes to a dimension, and writes them with set-based statements.
#pragma once

#include "catalog/counter.h"
#include "pg/row_edits.h"
#include "scd/ports.h"
#include "target/direct_load.h"
#include "target/ledger.h"

namespace cdc::target {

class Writer final : public scd::Changes {
public:
    Writer(const Layout &layout, catalog::BatchId &batch_id);

    // For a target that this statement made: new rows go straight in, until end_direct_load.
    void load_directly();
    void end_direct_load();

    // The key that memos belong to. The values must last until the next call.
    void set_key(scd::Row values) { key_ = values; }
    void remember_truncate(scd::Row sequence);

    void insert_row(const scd::TargetRow &row) override;
    void update_row(const scd::TargetRow &row) override;
    void move_row(const scd::TargetRow &row) override;
    void delete_row(scd::RowId id) override;
    void remember(const scd::Memo &memo) override;
    void forget(scd::RowId id) override;

    int64 change_count() const
    {
        return inserted_ + deletes_.rows.count() + moves_.rows.count() + updates_.rows.count() + forgotten_.count() +
               remembered_.count();
    }
    // Adds to the counts, and advances the surrogate key.
    void write(Counts &counts, Progress &progress);

private:
    // Changes to stored rows that set the same columns. Those that set none delete.
    struct Edits {
        Edits(Oid target, Vec<TargetColumn> set);

        Vec<TargetColumn> columns;
        pg::RowEdits rows;
    };

    void fill(TupleTableSlot *slot, Span<TargetColumn> columns, const scd::TargetRow &row);
    void add_stored(Edits &edits, const scd::TargetRow &row);
    int64 write_stored(Edits &edits) const;
    void write_inserts();
    void write_ledger();

    const Layout &layout_;
    const FlowOptions &options_;
    catalog::BatchId &batch_id_;
    LedgerShape ledger_;
    scd::Row key_;
    int64 inserted_ = 0;
    // Those of them that get a new surrogate key.
    int64 numbered_ = 0;
    DirectLoad *direct_ = nullptr;
    TupleTableSlot *direct_row_ = nullptr;

    Edits deletes_;
    Edits moves_;
    Edits updates_;
    Vec<TargetColumn> columns_;
    pg::Rows inserts_;
    pg::Rows forgotten_;
    pg::Rows remembered_;
};

} // namespace cdc::target
