#include "scd/overwrite.h"

namespace cdc::scd {

Overwriter::Overwriter(const Rules &rules, Cells &cells, Stored &stored, Changes &changes, Truncates truncates)
    : rules_(rules), columns_(rules.values(cells)), stored_(stored), changes_(changes),
      trial_(rules, cells, stored, no_changes_, truncates), fold_(rules, cells, stored, changes, truncates),
      overwritten_(columns_)
{
}

// Leaves the right values in overwritten_.
bool Overwriter::is_outdated(const TargetRow &row, Row latest)
{
    rules_.overwrite(row.values, latest, overwritten_);
    return !columns_.identical(row.values, overwritten_.row());
}

void Overwriter::fold_key(RepeatableEvents &events)
{
    trial_.fold_key(events);
    const Row latest = trial_.last_values();
    events.restart();
    fold_.fold_key(events, latest);

    const TargetRow *last = stored_.last_row();
    if (last == nullptr || !latest || !is_outdated(*last, latest))
        return;
    const Columns instant = rules_.instant(*columns_.cells);
    for (const TargetRow *row = stored_.first_row();
         row != nullptr && row->to && instant.compare_first(*row->to, fold_.start()) < 0; row = stored_.next_row()) {
        columns_.cells->allow_cancel();
        if (TargetRow wanted = *row; is_outdated(*row, latest)) {
            wanted.values = overwritten_.row();
            changes_.update_row(wanted);
        }
    }
}

} // namespace cdc::scd
