#include "source/extract.h"

#include "pg/error.h"
#include "source/filling.h"
#include "source/polled.h"
#include "source/reconcile.h"
#include "source/survey.h"

namespace cdc::source {
namespace {

const char *time_text(TimestampTz time)
{
    return pg::to_text(TimestampTzGetDatum(time), TIMESTAMPTZOID);
}

void require_usable_time(const Layout &layout, TimestampTz taken_at)
{
    const Flow &flow = layout.flow;
    if (TIMESTAMP_NOT_FINITE(taken_at))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "snapshot_at must be finite",
             "Give the time at which the snapshot was taken.");
    if (flow.checkpoint().clock && taken_at <= *flow.checkpoint().clock)
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("the snapshot at %s is not later than the last one of flow %s, at %s", time_text(taken_at),
                      flow.name(), time_text(*flow.checkpoint().clock)),
             "Apply snapshots in the order in which they were taken, each with its own snapshot_at.");
    if (layout.open_end && pg::is_date_or_time(layout.instant_type().oid) &&
        layout.reaches_open_end(pg::instant_as(taken_at, layout.instant_type())))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("snapshot_at %s is not before open_end", time_text(taken_at)),
             "Give the time at which the snapshot was taken.");
}

void require_few_deletes(const Flow &flow, int64 rows, int64 deletes, int64 live)
{
    const std::optional<double> limit = flow.options.max_delete_fraction;
    if (limit ? deletes > 0 && static_cast<double>(deletes) / static_cast<double>(live) > *limit
              : rows == 0 && deletes > 0)
        fail(ERRCODE_DATA_EXCEPTION,
             psprintf("the snapshot would delete " INT64_FORMAT " of the " INT64_FORMAT " live keys of %s, %s", deletes,
                      live, flow.name(),
                      limit ? psprintf("more than max_delete_fraction %g", *limit) : "as it is empty"),
             psprintf("If that is right, call cdc_scd.alter_flow(%s, max_delete_fraction => 1).", flow.argument()));
}

// Returns how many rows have a key.
int64 yield_rows(Reading &reading, Datum time, Comparison &comparison)
{
    const Layout &layout = reading.layout;
    Survey survey(reading, queried_input(layout), comparison);
    int64 rows = 0;
    pg::query(ordered_query(layout), {}, [&](TupleTableSlot *row) {
        if (!survey.add_new(row, time))
            fail(ERRCODE_CARDINALITY_VIOLATION,
                 psprintf("the snapshot for %s repeats key %s", layout.flow.name(),
                          layout.describe_key(survey.sieve().event().values)),
                 "Remove the duplicate, or use keys or a sequence_by that tell the rows apart.");
        rows += survey.sieve().has_key() ? 1 : 0;
        return true;
    });
    return rows;
}

// It gives verify and repair no state, because the next apply mends every difference.
class ExtractSource final : public PolledSource {
public:
    using PolledSource::PolledSource;

    Checkpoint read(Reading &reading) override;
    bool begin_fill() override { return limit_.only_fills; }
    void fill(Reading &reading) override;
};

void ExtractSource::fill(Reading &reading)
{
    Filling filling(reading, queried_input(reading.layout), 0);
    pg::query(source_query(flow_), {}, [&](TupleTableSlot *row) {
        filling.add(row);
        return true;
    });
    filling.finish();
}

Checkpoint ExtractSource::read(Reading &reading)
{
    const Layout &layout = reading.layout;
    const TimestampTz taken_at = limit_.extracted_at.value_or(GetCurrentTimestamp());
    require_usable_time(layout, taken_at);
    const Moment moment = flow_.progress.loaded ? Moment{TimestampTzGetDatum(taken_at), as_observed(layout, taken_at)}
                                                : first_load_moment(layout, taken_at);

    int64 rows = 0;
    const Reconciled found =
        reconcile(reading, Purpose::Extract, moment, Comparison::Order::ByKey,
                  [&](Comparison &comparison) { rows = yield_rows(reading, moment.sequence, comparison); });
    require_few_deletes(flow_, rows, found.deletes, found.live_rows);

    Checkpoint reached = flow_.checkpoint();
    if (reading.events > 0 || !limit_.only_if_different) {
        reached.clock = taken_at;
        reached.is_dated = limit_.extracted_at.has_value();
        reached.text = time_text(taken_at);
    }
    return reached;
}

} // namespace

const Kind extract_kind{{"snapshot", SourceKind::InOrder | SourceKind::Whole}, open_as<ExtractSource>};

} // namespace cdc::source
