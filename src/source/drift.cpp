#include "source/drift.h"

#include "capture/row_map.h"
#include "capture/transaction.h"
#include "source/event_sorter.h"
#include "source/table.h"
#include "source/unordered.h"
#include "source/watermark.h"

namespace cdc::source {
namespace {

using scd::Operation;

// Sorts the source's rows together with markers for the keys to leave alone.
class Survey {
public:
    Survey(Reading &reading, const Input &input)
        : reading_(reading), sieve_(reading, input), sorter_(reading, EventSorter::Order::Sequence)
    {
    }

    void add_row(TupleTableSlot *row)
    {
        const Verdict verdict = sieve_.judge(row, 0);
        scd::Event event = sieve_.event();
        if (verdict == Verdict::Truncate || !sieve_.has_key())
            return;
        const scd::Truncates truncates = reading_.dimension.truncates();
        const scd::Columns sequence = reading_.layout.rules.sequence(reading_.dimension.cells());
        if (verdict == Verdict::Bad)
            event.operation = unusable;
        else if (truncates.count > 0 && sequence.compare(event.sequence, truncates.sequences[truncates.count - 1]) < 0)
            event.operation = Operation::Delete;
        sorter_.add(event, ++arrival_);
    }

    void add_pending(TupleTableSlot *row)
    {
        // A truncate on its way may change any key.
        if (sieve_.judge(row, 0) == Verdict::Truncate)
            all_pending_ = true;
        if (sieve_.has_key())
            sorter_.add({pending, sieve_.event().values, {}, std::nullopt}, 0);
    }

    void compare(Differences::Report report)
    {
        const auto report_real = [&](Difference difference, const scd::Event &event) {
            if (difference != Difference::Superseded && !all_pending_)
                report(difference, event);
        };
        Differences differences(reading_, report_real, false);
        sorter_.for_each_key([&] {
            while (const scd::Event *event = sorter_.next()) {
                if (event->operation == pending)
                    differences.add_exempt(event->values);
                else if (event->operation == unusable)
                    differences.add_unusable(event->values);
                else
                    differences.add(*event);
            }
        });
        differences.finish();
    }

private:
    // These two sort with only their keys.
    static constexpr Operation pending = Operation::Touch;
    static constexpr Operation unusable = Operation::Vanish;

    Reading &reading_;
    Sieve sieve_;
    EventSorter sorter_;
    int64 arrival_ = 0;
    bool all_pending_ = false;
};

// A watermark's mends come just after its newest event, not now: its source's times may trail the clock, and its next
// real change must win.
std::optional<Datum> time_of_mending(const Layout &layout, scd::Cells &cells, TimestampTz now)
{
    const pg::Type type = layout.instant_type();
    const char *newest = layout.flow.progress.newest;
    if (newest == nullptr || layout.flow.in_order())
        return as_observed(layout, now);

    const char *step = !pg::is_date_or_time(type.oid) ? "-1" : type.typmod < 0 ? "-1 microsecond" : "-1 second";
    const Datum next = subtract(pg::from_text(newest, type), type, step);
    return layout.open_end && cells.compare(layout.width(), next, *layout.open_end) >= 0 ? std::nullopt
                                                                                         : std::optional(next);
}

} // namespace

void find_drift(Reading &reading, const Vec<Oid> &leaves, Differences::Report report)
{
    const Layout &layout = reading.layout;
    const Flow &flow = layout.flow;
    Survey survey(reading, flow.capture ? captured_input(layout) : queried_input(layout));

    if (flow.capture) {
        for (const Oid leaf : leaves)
            capture::scan_leaf(*flow.capture, leaf, reading.snapshot,
                               [&](TupleTableSlot *row) { survey.add_row(row); });
        capture::scan_unwritten_changes(flow.capture->id,
                                        [&](capture::Change change) { survey.add_pending(change.row); });
        capture::scan_changes(flow.change_table(), {reading.progress.checkpoint.version.value_or(0)}, reading.snapshot,
                              [&](capture::Change change) {
                                  survey.add_pending(change.row);
                                  return true;
                              });
    } else {
        // Of two rows that tie, the later by order_by counts.
        Vec<const char *> order;
        for (const FlowColumn *column : flow.in_role(&FlowColumn::order_position))
            order.push(column->source_name);
        pg::query(source_query(flow) << " ORDER BY " << pg::name_list(order), {}, [&](TupleTableSlot *row) {
            survey.add_row(row);
            return true;
        });
        Watermark watermark(reading);
        watermark.for_each_unseen([&](TupleTableSlot *row) { survey.add_pending(row); });
        watermark.discard();
    }
    survey.compare(report);
}

void mend_drift(Reading &reading, const Vec<Oid> &leaves)
{
    const Layout &layout = reading.layout;
    Progress advanced = reading.progress;
    const TimestampTz now =
        layout.flow.capture ? advance_clock(advanced, GetCurrentTimestamp()) : GetCurrentTimestamp();
    const Datum time = TimestampTzGetDatum(now);
    const bool not_null = false;

    EventSorter sorter(reading, EventSorter::Order::Arrival);
    sorter.set_observed(time_of_mending(layout, reading.dimension.cells(), now));
    find_drift(reading, leaves, [&](Difference, scd::Event event) {
        if (layout.sequence.empty())
            event.sequence = row_of(&time, &not_null);
        sorter.add(event, reading.events++);
    });
    sorter.fold_all(sorter);
    // Without mends, changes that are on their way keep their own commit times.
    if (reading.events > 0)
        reading.progress.checkpoint.clock = advanced.checkpoint.clock;
}

} // namespace cdc::source
