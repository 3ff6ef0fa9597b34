#include "source/feed.h"

#include "pg/error.h"
#include "source/captured.h"
#include "source/filling.h"
#include "source/setback.h"

namespace cdc::source {
namespace {

using capture::Change;

class FeedSource final : public CapturedSource {
public:
    using CapturedSource::CapturedSource;

    Checkpoint read(Reading &reading) override;
    bool begin_fill() override { return begin_repair().has_value(); }
    void fill(Reading &reading) override;
    void vet_sequence(Reading &reading) override;
    std::optional<Pass> begin_repair() override;
    Checkpoint repair(Reading &reading) override;

private:
    bool is_event(Change change) const override { return change.adds(); }

    void add_rows_at_checkpoint(Snapshot snapshot, UnorderedEvents &events) const
    {
        scan_rows_at(flow_.checkpoint().applied(), snapshot,
                     [&](TupleTableSlot *row, int64 number) { events.add(row, number); });
    }
};

// The first batch begins with the rows that the feed had when the flow was created.
Checkpoint FeedSource::read(Reading &reading)
{
    UnorderedEvents events(reading, captured_input(reading.layout));
    if (has_yet_to_read_rows(flow_))
        add_rows_at_checkpoint(reading.snapshot, events);

    Checkpoint reached = flow_.checkpoint();
    int64 arrival = after_first_load;
    scan_pass(reading, reached, [&](Change change) {
        if (change.adds())
            events.add(change.row, arrival++);
    });
    events.fold();
    return reached;
}

void FeedSource::fill(Reading &reading)
{
    const Version applied = flow_.checkpoint().applied();
    Filling filling(reading, captured_input(reading.layout), applied);
    scan_rows_at(applied, reading.snapshot, [&](TupleTableSlot *row, int64) { filling.add(row); });
    filling.finish();
}

void FeedSource::vet_sequence(Reading &reading)
{
    require_no_setback(reading, captured_input(reading.layout), [&](Callback<void(TupleTableSlot *)> visit) {
        scan_rows_at(capture::last_drawn(), reading.snapshot, [&](TupleTableSlot *row, int64) { visit(row); });
    });
}

std::optional<Pass> FeedSource::begin_repair()
{
    lock_leaves();
    return Pass{};
}

Checkpoint FeedSource::repair(Reading &reading)
{
    read_feed_by_place(
        reading, captured_input(reading.layout), flow_.must_reread() ? "reading the new source of" : "the repair of",
        [&](UnorderedEvents &events) { add_rows_at_checkpoint(reading.snapshot, events); },
        [&](UnorderedEvents &events) {
            int64 arrival = after_first_load;
            // Older ones lack a successor's values, and would take them away again.
            const Version after = std::max(reading.layout.offer.last_succession(), flow_.progress.replay_after);
            scan_changes({after, flow_.checkpoint().applied()}, reading.snapshot, [&](Change change) {
                if (change.adds())
                    events.add(change.row, arrival++);
                return true;
            });
        });
    return flow_.checkpoint();
}

} // namespace

void read_feed_by_place(Reading &reading, const Input &input, const char *occasion,
                        Callback<void(UnorderedEvents &)> add_rows,
                        Callback<void(UnorderedEvents &)> add_applied_changes)
{
    UnorderedEvents events(reading, input);
    events.skip_bad_rows();
    add_rows(events);
    const int64 rows = reading.events;
    int64 bad_rows = events.skipped();

    // Rows lie in the feed in any order. While the change table has them, it tells which of two that tie came later.
    add_applied_changes(events);
    bad_rows -= events.skipped();
    events.fold();
    bad_rows += events.skipped();

    reading.events = reading.events > 0 ? std::max<int64>(rows, 1) : 0;

    // After a reset, earlier batches have applied or rejected them all.
    if (bad_rows > 0 && reading.layout.flow.progress.owed != Owed::Rereading)
        warn(psprintf("%s %s passed over " INT64_FORMAT " bad or too late rows of the feed", occasion,
                      reading.layout.flow.name(), bad_rows),
             "They are still in the feed. Those that came while its triggers were off are not in cdc_scd.rejects.");
}

const Kind feed_kind{{"feed", SourceKind::Captured}, open_as<FeedSource>};

} // namespace cdc::source
