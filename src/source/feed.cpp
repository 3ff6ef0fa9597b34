#include "source/feed.h"

#include "capture/rewind.h"
#include "pg/error.h"
#include "source/change_batch.h"
#include "source/unordered.h"

namespace cdc::source {
namespace {

constexpr int64 after_first_load = PG_INT64_MAX / 2;

void add_rows_at_checkpoint(Reading &reading, const Vec<Oid> &leaves, UnorderedEvents &events)
{
    capture::scan_source_at(reading.layout.flow.captured(), leaves, reading.progress.checkpoint.version.value_or(0),
                            reading.snapshot, [&](TupleTableSlot *row, int64 number) { events.add(row, number); });
}

} // namespace

void read_feed(Reading &reading, Version horizon, const Vec<Oid> &leaves)
{
    UnorderedEvents events(reading, captured_input(reading.layout));
    if (!reading.progress.loaded)
        add_rows_at_checkpoint(reading, leaves, events);

    int64 arrival = after_first_load;
    reading.more = scan_batch(reading.layout.flow, reading.progress, horizon, reading.batch_size, reading.snapshot,
                              [&](capture::Change change) {
                                  if (change.adds())
                                      events.add(change.row, arrival++);
                              });
    events.fold();
}

void reread_feed(Reading &reading, const Vec<Oid> &leaves)
{
    UnorderedEvents events(reading, captured_input(reading.layout));
    events.skip_bad_rows();
    add_rows_at_checkpoint(reading, leaves, events);
    const int64 rows = reading.events;
    const int64 bad_rows = events.skipped();

    // Rows lie in the feed in any order. While the change table has them, it tells which of two that tie came later.
    int64 arrival = after_first_load;
    capture::scan_changes(reading.layout.flow.change_table(), {0, reading.progress.checkpoint.version.value_or(0)},
                          reading.snapshot, [&](capture::Change change) {
                              if (change.adds())
                                  events.add(change.row, arrival++);
                              return true;
                          });
    events.fold();
    reading.events = reading.events > 0 ? std::max<int64>(rows, 1) : 0;

    if (bad_rows > 0)
        warn(psprintf("the repair of %s passed over " INT64_FORMAT " bad or too late rows of the feed",
                      reading.layout.flow.name(), bad_rows),
             "They are still in the feed. Those that came while its triggers were off are not in cdc_scd.rejects.");
}

} // namespace cdc::source
