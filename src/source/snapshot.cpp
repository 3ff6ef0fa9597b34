#include "source/snapshot.h"

#include "pg/error.h"
#include "source/differences.h"
#include "source/event_sorter.h"
#include "source/sieve.h"
#include "source/table.h"

namespace cdc::source {
namespace {

const char *time_text(TimestampTz time)
{
    return pg::to_text(TimestampTzGetDatum(time), TIMESTAMPTZOID);
}

pg::Sql ordered_query(const Layout &layout)
{
    pg::Sql order;
    pg::Separator comma;
    bool collated = false;
    const auto add = [&](const FlowColumn &column, pg::Type type) {
        order << comma() << pg::Ident{column.source_name};
        if (OidIsValid(type.collation)) {
            order << " COLLATE " << pg::collation_name(type.collation);
            collated = true;
        }
    };
    for (const int key : layout.keys)
        add(*layout.held[key], layout.types[key]);
    for (int i = 0; i < layout.sequence.size(); i++)
        add(*layout.sequence[i], layout.types[layout.width() + i]);

    // Another server may sort text differently, so OFFSET keeps the sort here.
    const bool may_be_remote = get_rel_relkind(layout.flow.source()) != RELKIND_RELATION;
    pg::Sql sql;
    sql << "SELECT * FROM (" << source_query(layout.flow).text() << (collated && may_be_remote ? " OFFSET 0" : "")
        << ") s ORDER BY " << order.text();
    return sql;
}

void require_later(const Flow &flow, TimestampTz taken_at)
{
    if (TIMESTAMP_NOT_FINITE(taken_at))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "snapshot_at must be finite",
             "Give the time at which the snapshot was taken.");
    if (flow.progress.checkpoint.clock && taken_at <= *flow.progress.checkpoint.clock)
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("the snapshot at %s is not later than the last one of flow %s, at %s", time_text(taken_at),
                      flow.name(), time_text(*flow.progress.checkpoint.clock)),
             "Apply snapshots in the order in which they were taken, each with its own snapshot_at.");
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

} // namespace

void read_snapshot(Reading &reading, TimestampTz taken_at, bool target_is_new)
{
    const Layout &layout = reading.layout;
    require_later(layout.flow, taken_at);
    const Datum time = reading.progress.loaded ? TimestampTzGetDatum(taken_at) : first_load_time(layout, taken_at);
    if (layout.open_end && pg::is_date_or_time(layout.instant_type().oid) &&
        reading.dimension.cells().compare(layout.width(), pg::instant_as(taken_at, layout.instant_type()),
                                          *layout.open_end) >= 0)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("snapshot_at %s is not before open_end", time_text(taken_at)),
             "Give the time at which the snapshot was taken.");
    const bool not_null = false;

    EventSorter sorter(reading, EventSorter::Order::Arrival);
    sorter.set_observed(as_observed(layout, taken_at));
    int64 arrival = 0;
    int64 deletes = 0;
    const auto on_difference = [&](Difference difference, scd::Event event) {
        if (difference == Difference::Superseded)
            event.operation = event.operation == scd::Operation::Upsert ? scd::Operation::Superseded
                                                                        : scd::Operation::SupersededDelete;
        else
            reading.events++;
        if (layout.sequence.empty())
            event.sequence = row_of(&time, &not_null);
        else if (event.sequence)
            reading.newest.note(event);
        deletes += difference == Difference::Extra ? 1 : 0;
        sorter.add(event, arrival++);
    };

    Sieve sieve(reading, queried_input(layout));
    Differences differences(reading, on_difference, target_is_new);
    int64 rows = 0;
    pg::query(ordered_query(layout), {}, [&](TupleTableSlot *row) {
        if (sieve.judge(row, time) == Verdict::Bad) {
            reading.events++;
            sieve.reject(row);
            if (sieve.has_key())
                differences.add_unusable(sieve.event().values);
        } else if (!differences.add(sieve.event())) {
            fail(ERRCODE_CARDINALITY_VIOLATION,
                 psprintf("the snapshot for %s repeats key %s", layout.flow.name(),
                          layout.describe_key(sieve.event().values)),
                 "Remove the duplicate, or use keys or a sequence_by that tell the rows apart.");
        }
        rows += sieve.has_key() ? 1 : 0;
        return true;
    });
    differences.finish();
    require_few_deletes(layout.flow, rows, deletes, differences.live_rows());

    // A key's several rows may add to its history without changing how it ends.
    int64 changed_keys = 0;
    sorter.for_each_key([&] {
        const int64 before = reading.dimension.writer().change_count();
        reading.fold(sorter.key(), sorter);
        changed_keys += reading.dimension.writer().change_count() != before ? 1 : 0;
    });
    reading.events = std::max(reading.events, changed_keys);
    reading.progress.checkpoint.clock = taken_at;
    reading.progress.checkpoint.text = time_text(taken_at);
}

} // namespace cdc::source
