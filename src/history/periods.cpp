#include "history/periods.h"

namespace cdc::history {

Periods::Periods(const Layout &layout, const Request &request, const Times &times, Rows &rows, Findings &findings)
    : layout_(layout), trims_(request.trims), times_(times), rows_(rows), findings_(findings),
      cells_(rows.types()), columns_{&cells_, 0, rows.types().size()}, key_(layout.value_columns()), row_(columns_)
{
}

void Periods::for_each_key(Callback<void(scd::Row)> visit)
{
    MemoryContext scratch = new_context();
    while (const scd::Row first = rows_.peek()) {
        layout_.copy_key(first, key_);
        has_row_ = false;
        per_row(scratch, [&] { visit(key_.row()); });
    }
}

std::optional<Datum> Periods::optional_part(scd::Row row, RowPart which) const
{
    return row.nulls[layout_.width() + which] ? std::nullopt : std::optional(part(row, which));
}

const char *Periods::describe(scd::Row row) const
{
    return describe_period(part(row, row_from), optional_part(row, row_to), times_.type());
}

void Periods::drop_as_empty(scd::Row row)
{
    findings_.dropped.add(empty_period, [&] { return psprintf("%s %s", layout_.describe_key(row), describe(row)); });
}

// The key's next row that is no repeat, and whose period may have something in it.
scd::Row Periods::peek_usable()
{
    for (scd::Row row; (row = rows_.peek()) && layout_.compare_keys(row, key_.row()) == 0; rows_.pop()) {
        const std::optional<Datum> to = optional_part(row, row_to);
        if (has_row_ && columns_.identical(row, row_.row()))
            continue;
        if (!to || times_.compare(*to, part(row, row_from)) > 0 ||
            times_.compare_after_gap(*to, part(row, row_from)) > 0)
            return row;
        drop_as_empty(row);
    }
    return {};
}

// Where the present row ends, given the one that follows it.
std::optional<Datum> Periods::end_before(scd::Row following)
{
    const scd::Row row = row_.row();
    const std::optional<Datum> to = optional_part(row, row_to);
    if (!following)
        return to;
    const Datum start = part(following, row_from);
    if (to && times_.compare(*to, start) <= 0)
        return times_.compare_after_gap(*to, start) == 0 ? start : *to;

    const auto both = [&] {
        return psprintf("%s %s and %s", layout_.describe_key(row), describe(row), describe(following));
    };
    const std::optional<Datum> other_end = optional_part(following, row_to);
    const bool same_end = to && other_end ? times_.compare(*to, *other_end) == 0 : !to && !other_end;
    const bool same_start = times_.compare(part(row, row_from), start) == 0;
    if (same_start && same_end)
        findings_.refused.add(layout_.value_columns().identical(row, following) && optional_part(row, row_number)
                                  ? "an overlap of a row with its repeat under another surrogate key"
                                  : "an overlap of different rows with the same period",
                              both);
    else if (!trims_)
        findings_.refused.add("an overlap", both);
    else if (same_start)
        findings_.dropped.add("an overlap with a longer version of the same start", both);
    else
        findings_.trimmed.add("an overlap", both);
    return start;
}

// Returns whether the row is a period of the target.
bool Periods::take(scd::Row next)
{
    row_.assign(next);
    has_row_ = true;
    rows_.pop();

    const scd::Row row = row_.row();
    const std::optional<Datum> to = end_before(peek_usable());
    const std::optional<Datum> number = optional_part(row, row_number);
    period_.values = row;
    period_.deleted = DatumGetBool(part(row, row_deleted));
    period_.number = number ? std::optional(DatumGetInt64(*number)) : std::nullopt;
    period_.from = times_.as_instant(part(row, row_from));
    period_.to = to ? std::optional(times_.as_instant(*to)) : std::nullopt;
    if (!period_.to || layout_.compare_instants(*period_.to, period_.from) > 0)
        return !period_.deleted || layout_.rules.deletes == Deletes::Mark;
    // One that has lost an overlap is counted already.
    const std::optional<Datum> given = optional_part(row, row_to);
    const Datum from = part(row, row_from);
    if ((given && times_.compare(*given, from) <= 0) || (to && times_.compare(*to, from) > 0))
        drop_as_empty(row);
    return false;
}

void Periods::pass_over(Why why)
{
    findings_.passed_over.add(why == Why::Expired ? "a time before the cut-off of keep_history"
                                                  : "a start that is not before the flow's own history",
                              [&] { return layout_.describe_row(period_); });
}

const scd::TargetRow *Periods::next()
{
    for (bool found = false; !found;) {
        scd::Row row;
        per_row(scratch_, [&] {
            row = peek_usable();
            found = row && take(row);
        });
        if (!row)
            return nullptr;
    }
    return &period_;
}

} // namespace cdc::history
