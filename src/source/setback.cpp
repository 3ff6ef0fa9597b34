#include "source/setback.h"

#include "pg/error.h"
#include "source/event_sorter.h"

namespace cdc::source {

void require_no_setback(Reading &reading, const Input &input, RowScan scan_rows)
{
    const Layout &layout = reading.layout;
    const char *newest = layout.flow.progress.newest;
    if (newest == nullptr)
        return;

    const Datum applied = pg::from_text(newest, layout.instant_type());
    Sieve sieve(reading, input);
    EventSorter sorter(layout, EventSorter::Order::Sequence);
    bool has_caught_up = false;
    scan_rows([&](TupleTableSlot *row) {
        if (has_caught_up || sieve.judge(row, 0) != Verdict::Event)
            return;
        has_caught_up = layout.compare_instants(sieve.event().sequence.values[0], applied) >= 0;
        sorter.add(sieve.event(), 0);
    });

    int64 majority_behind = 0;
    scd::RowCopy last(layout.sequence_columns());
    sorter.for_each_key([&] {
        while (const scd::Event *event = sorter.next())
            last.assign(event->sequence);
        if (const std::optional<bool> behind = reading.sink.has_later(sorter.key(), last.first()))
            majority_behind += *behind ? 1 : -1;
    });
    if (!has_caught_up && majority_behind > 0)
        fail(ERRCODE_DATA_EXCEPTION,
             psprintf("flow %s cannot follow column \"%s\": its values were moved back, behind %s, which the flow has "
                      "applied",
                      layout.flow.name(), layout.sequence[0]->source_name, newest),
             "Take the migration back. Or call cdc_scd.drop_flow(), convert the target's values too, and create the "
             "flow "
             "again with adopt => true.");
}

} // namespace cdc::source
