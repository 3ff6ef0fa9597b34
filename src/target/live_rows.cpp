#include "target/live_rows.h"

#include "model/faults.h"
#include "target/damage.h"

namespace cdc::target {
namespace {

bool is_past(const scd::TargetRow *row)
{
    return row != nullptr && (row->to || row->deleted);
}

class LiveCursor final : public LiveRows {
public:
    LiveCursor(const Layout &layout, Snapshot snapshot) : rows_(layout, snapshot) {}

    const scd::TargetRow *next() override
    {
        const scd::TargetRow *row = std::exchange(started_, true) ? rows_.next() : rows_.first_of_all();
        while (is_past(row))
            row = rows_.next();
        return row;
    }
    void close() override { rows_.close(); }

private:
    RowCursor rows_;
    bool started_ = false;
};

class AdoptedRows final : public LiveRows {
public:
    AdoptedRows(const Layout &layout, Snapshot snapshot) : layout_(layout), rows_(layout, snapshot, *this, nullptr) {}

    const scd::TargetRow *next() override
    {
        const scd::TargetRow *row = rows_.next();
        while (is_past(row))
            row = rows_.next();
        return row;
    }
    void close() override;

    void operator()(const Damage &damage) const
    {
        faults_.add(damage.problem, [&] {
            return damage.row != nullptr ? layout_.describe_row(*damage.row) : layout_.describe_key(damage.values);
        });
    }

private:
    const Layout &layout_;
    mutable Faults faults_;
    Inspector rows_;
};

void AdoptedRows::close()
{
    rows_.close();
    if (faults_.empty())
        return;

    const FlowOptions &options = layout_.flow.options;
    const char *hint = "Correct those rows.";
    if (faults_.has("wrong current flag"))
        hint =
            psprintf("Column \"%s\" must be '%s' where a version is open, and otherwise '%s'. Correct it, or name its "
                     "values, as in flag_values => 'Y,N', or its open end with open_end.",
                     options.is_current_column, flag_text(options, true), flag_text(options, false));
    else if (layout_.flow.keeps_history())
        hint = "Correct those rows. Or give the flow a new target, and copy this table into it with "
               "cdc_scd.import_history(), which can mend repeats, empty periods and overlaps.";
    fail(ERRCODE_DATA_EXCEPTION, psprintf("cannot adopt %s: %s", layout_.flow.name(), faults_.summary()), hint,
         faults_.examples());
}

} // namespace

LiveRows *open_live_rows(const Layout &layout, Snapshot snapshot)
{
    return make<LiveCursor>(layout, snapshot);
}

LiveRows *open_adopted_rows(const Layout &layout, Snapshot snapshot)
{
    return make<AdoptedRows>(layout, snapshot);
}

} // namespace cdc::target
