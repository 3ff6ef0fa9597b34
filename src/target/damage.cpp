#include "target/damage.h"

namespace cdc::target {

Inspector::Inspector(const Layout &layout, Snapshot snapshot, Callback<void(const Damage &)> report, scd::Changes *mend)
    : layout_(layout), rows_(layout, snapshot), report_(report), mend_(mend), earlier_(layout.rules, layout.cells),
      all_but_keys_(make_array<bool>(layout.width()))
{
    for (int i = 0; i < layout.width(); i++)
        all_but_keys_[i] = !layout.keys.contains(i);
    // Nothing tells where such a row belongs, so it cannot be mended.
    if (mend == nullptr)
        rows_.on_stray(report_stray_);
}

void Inspector::StrayReport::operator()(scd::Row values) const
{
    const Layout &layout = inspector->layout_;
    const bool has_key = layout.keys.find([&](int key) { return values.nulls[key]; }) == nullptr;
    per_row(inspector->scratch_, [&] {
        inspector->report_(
            {has_key ? "no start" : "no key",
             psprintf("The row has NULL in %s, so applies ignore it. Correct or delete it.",
                      has_key ? quote_identifier(layout.flow.options.valid_from_column) : "a key column"),
             values});
    });
}

const scd::TargetRow *Inspector::next()
{
    const scd::TargetRow *row = std::exchange(started_, true) ? rows_.next() : rows_.first_of_all();
    per_row(scratch_, [&] { inspect(row); });
    return row;
}

void Inspector::inspect(const scd::TargetRow *row)
{
    if (row != nullptr && row->to && layout_.compare_instants(*row->to, row->from) <= 0) {
        remove("empty period", *row);
        return;
    }
    if (earlier_)
        judge_earlier(row != nullptr && layout_.compare_keys(earlier_->values, row->values) == 0 ? row : nullptr);
    earlier_.clear();
    if (row == nullptr)
        return;
    // Its other values are not needed, and copying them takes time.
    scd::TargetRow narrow = *row;
    narrow.values.nulls = all_but_keys_;
    earlier_.assign(narrow);
    earlier_flag_is_right_ = rows_.flag_is_right();
}

void Inspector::judge_earlier(const scd::TargetRow *successor)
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

void Inspector::remove(const char *problem, const scd::TargetRow &row)
{
    report(problem, row);
    if (mend_ != nullptr)
        mend_->delete_row(row.id);
}

void Inspector::report(const char *problem, const scd::TargetRow &row)
{
    const char *detail = layout_.flow.keeps_history()
                             ? psprintf("The version %s.", describe_period(row.from, row.to, layout_.instant_type()))
                             : "The key has more than one row.";
    report_({problem, detail, row.values, &row});
}

void find_damage(const Layout &layout, Snapshot snapshot, Callback<void(const Damage &)> report, scd::Changes *mend)
{
    Inspector inspector(layout, snapshot, report, mend);
    while (inspector.next() != nullptr) {
    }
    inspector.close();
}

} // namespace cdc::target
