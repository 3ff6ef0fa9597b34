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
    sorter.for_each_key(reading.sink, [&] {
        while (const scd::Event *event = sorter.next())
            last.assign(event->sequence);
        if (const std::optional<scd::Value> latest = reading.sink.latest_instant(sorter.key()))
            majority_behind += layout.compare_instants(*latest, last.first()) > 0 ? 1 : -1;
    });
    if (has_caught_up || majority_behind <= 0)
        return;
    const bool is_new_source = layout.flow.progress.owed == Owed::Matching;
    fail(ERRCODE_DATA_EXCEPTION,
         psprintf("flow %s cannot follow column \"%s\": its values %s behind %s, which the flow has applied",
                  layout.flow.name(), layout.sequence[0]->source_name,
                  is_new_source ? "in the new source are" : "were moved back,", newest),
         psprintf("%s Or call cdc_scd.drop_flow(), convert the target's values too, and create the flow again with "
                  "adopt => true.",
                  is_new_source ? "Have them carry on from there." : "Take the migration back."));
}

} // namespace cdc::source
