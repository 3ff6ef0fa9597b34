// Collects a batch's changes to a dimension, and writes them with at most six set-based statements.
#pragma once

#include "model/layout.h"
#include "pg/spi.h"
#include "scd/ports.h"
#include "target/direct_load.h"

namespace cdc::target {

// Fails if a trigger, a rule or another session kept a statement from writing every row.
void require_all_written(const Flow &flow, int64 written, int64 expected);

class Writer final : public scd::Changes {
public:
    explicit Writer(const Layout &layout);

    // For a target that this statement made: new rows go straight in, until end_direct_load.
    void load_directly(int64 batch_id);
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
        return inserted_ + deletes_.count() + moves_.count() + updates_.count() + forgotten_.count() +
               remembered_.count();
    }
    // Adds to the counts, and advances the surrogate key.
    void write(int64 batch_id, Counts &counts, Progress &progress);

private:
    // A column of the target, and where a TargetRow has its value. Period columns come first.
    struct Field {
        enum Part { From, To, Flag, Deleted, Held, Previous } part;
        int index;
        const char *name;
        pg::Type type;
    };

    Vec<Field> make_fields() const;
    Vec<const char *> inserted_columns() const;
    Vec<pg::Type> types(int field_count, bool with_id) const;
    void fill(TupleTableSlot *slot, const scd::TargetRow &row, int field_count) const;
    void add_with_id(pg::Rows &rows, const scd::TargetRow &row, int field_count);
    pg::Sql &assignments(pg::Sql &sql, int field_count) const;
    pg::Sql &match_by_id(pg::Sql &sql, int field_count) const;
    int64 write_existing(pg::Rows &rows, const pg::Sql &sql, const pg::Parameters &parameters = {}) const;
    int64 write_inserts(int64 batch_id, Progress &progress);
    void write_ledger();

    const Layout &layout_;
    const FlowOptions &options_;
    bool partitioned_;
    Vec<Field> fields_;
    int period_field_count_;
    std::array<Datum, 2> flags_;
    scd::Row key_;
    int64 inserted_ = 0;
    DirectLoad *direct_ = nullptr;
    TupleTableSlot *direct_row_ = nullptr;

    pg::Rows deletes_;
    pg::Rows moves_;
    pg::Rows updates_;
    pg::Rows inserts_;
    pg::Rows forgotten_;
    pg::Rows remembered_;
};

} // namespace cdc::target
