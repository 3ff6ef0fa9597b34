#include "target/damage.h"

#include "scd/periods.h"
#include "target/stored.h"

namespace cdc::target {
namespace {

class Inspector {
public:
    Inspector(const Layout &layout, Callback<void(const Damage &)> report, scd::Changes *mend)
        : layout_(layout), report_(report), mend_(mend), earlier_(layout.rules, layout.cells)
    {
    }

    // A row is judged once the next is known. Null ends the table.
    void next(const scd::TargetRow *row, bool flag_is_right)
    {
        if (row != nullptr && row->to && layout_.compare_instants(*row->to, row->from) <= 0) {
            remove("empty period", *row);
            return;
        }
        if (earlier_)
            judge_earlier(row != nullptr && layout_.compare_keys(earlier_->values, row->values) == 0 ? row : nullptr);
        if (row != nullptr) {
            earlier_.assign(*row);
            earlier_flag_is_right_ = flag_is_right;
        }
    }

private:
    void judge_earlier(const scd::TargetRow *successor)
    {
        scd::TargetRow row = *earlier_;
        if (successor != nullptr && (!row.to || layout_.compare_instants(*row.to, successor->from) > 0)) {
            const char *problem = !row.to && !successor->to ? "two current rows" : "overlap";
            if (!layout_.flow.keeps_history() || layout_.compare_instants(row.from, successor->from) == 0) {
                remove(problem, row);
                return;
            }
            report(problem, row);
            row.to = successor->from;
        } else if (!earlier_flag_is_right_) {
            report(successor != nullptr ? "two current rows" : "wrong current flag", row);
        } else {
            return;
        }
        if (mend_ != nullptr)
            mend_->move_row(row);
    }

    void remove(const char *problem, const scd::TargetRow &row)
    {
        report(problem, row);
        if (mend_ != nullptr)
            mend_->delete_row(row.id);
    }

    void report(const char *problem, const scd::TargetRow &row)
    {
        const Oid type = layout_.instant_type().oid;
        const char *detail = layout_.flow.keeps_history()
                                 ? psprintf("The version from %s to %s.", pg::to_text(row.from, type),
                                            row.to ? pg::to_text(*row.to, type) : "the open end")
                                 : "The key has more than one row.";
        report_({problem, detail, row.values, &row});
    }

    const Layout &layout_;
    Callback<void(const Damage &)> report_;
    scd::Changes *mend_;
    scd::RowHolder earlier_;
    bool earlier_flag_is_right_ = true;
};

} // namespace

void find_damage(const Layout &layout, Snapshot snapshot, Callback<void(const Damage &)> report, scd::Changes *mend)
{
    Inspector inspector(layout, report, mend);
    RowCursor rows(layout, snapshot);
    MemoryContext scratch = new_context();
    const auto report_stray = [&](scd::Row values) {
        const bool has_key = layout.keys.find([&](int key) { return values.nulls[key]; }) == nullptr;
        per_row(scratch, [&] {
            report({has_key ? "no start" : "no key",
                    psprintf("The row has NULL in %s, so applies ignore it. Correct or delete it.",
                             has_key ? quote_identifier(layout.flow.options.valid_from_column) : "a key column"),
                    values});
        });
    };
    // Nothing tells where such a row belongs, so it cannot be mended.
    if (mend == nullptr)
        rows.on_stray(report_stray);
    for (const scd::TargetRow *row = rows.first_of_all(); row != nullptr; row = rows.next())
        per_row(scratch, [&] { inspector.next(row, rows.flag_is_right()); });
    inspector.next(nullptr, true);
    rows.close();
}

} // namespace cdc::target
