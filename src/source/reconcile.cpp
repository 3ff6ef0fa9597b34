#include "source/reconcile.h"

#include "pg/error.h"

namespace cdc::source {
namespace {

using scd::Operation;

bool has_past(const Layout &layout)
{
    return layout.flow.progress.owed == Owed::Comparison;
}

bool becomes_event(const Layout &layout, Purpose purpose, Difference difference, const scd::Event &event)
{
    if (event.operation == Operation::Vanish && layout.pass.spares_keys)
        return false;
    if (purpose == Purpose::FirstLoad)
        return event.operation != Operation::Vanish || has_past(layout);
    return difference != Difference::None && (difference != Difference::Superseded || purpose == Purpose::Extract);
}

// A correction must not bring back a time whose versions have expired.
void start_within_history(const Layout &layout, scd::Event &event, scd::RowCopy &moved)
{
    const std::optional<scd::Value> start = layout.rules.history_from;
    if (!start || layout.offer.kind->is(SourceKind::InOrder) ||
        layout.compare_instants(event.sequence.values[0], *start) >= 0)
        return;
    const bool null = false;
    moved.assign_each([&](int column) { return column == 0 ? scd::Row{&*start, &null} : event.sequence; });
    event.sequence = moved.row();
}

} // namespace

Reconciled reconcile(Reading &reading, Purpose purpose, Moment moment, Comparison::Order order,
                     Callback<void(Comparison &)> yield_state)
{
    const bool not_null = false;
    Reconciled result;
    std::optional<EventSorter> sorter;
    int64 arrival = 0;
    scd::RowCopy moved(reading.layout.sequence_columns());
    const auto take = [&](Difference difference, scd::Event event) {
        if (!becomes_event(reading.layout, purpose, difference, event))
            return;
        if (difference == Difference::Superseded)
            event.operation =
                event.operation == Operation::Upsert ? Operation::Superseded : Operation::SupersededDelete;
        else
            reading.events++;
        result.deletes += difference == Difference::Extra ? 1 : 0;

        if (reading.layout.sequence.empty()) {
            if (difference == Difference::None)
                return;
            const bool is_initial = moment.initial && !reading.sink.latest_instant(event.values);
            event.sequence = row_of(is_initial ? &*moment.initial : &moment.sequence, &not_null);
        } else if (event.sequence && (purpose != Purpose::Repair || reading.layout.flow.must_reread())) {
            reading.newest.note(event);
        }
        if (difference == Difference::Missing && purpose == Purpose::Repair)
            start_within_history(reading.layout, event, moved);
        event.observed = moment.observed;
        if (sorter)
            sorter->add(event, arrival++);
        else
            reading.sink.take_one(event);
    };

    Comparison comparison(reading, order, take);
    if (!comparison.is_direct())
        sorter.emplace(reading.layout, EventSorter::Order::Arrival).set_observed(moment.observed);
    yield_state(comparison);
    result.live_rows = comparison.finish();

    if (has_past(reading.layout) && result.deletes > 0)
        ereport(reading.layout.flow.keeps_history() || reading.layout.rules.deletes == Deletes::Mark ? NOTICE : WARNING,
                errmsg("flow %s deletes " INT64_FORMAT " %s that its source lacks", reading.layout.flow.name(),
                       result.deletes, result.deletes == 1 ? "key" : "keys"));

    // A key's several rows may add to its history without changing how it ends.
    int64 changed_keys = 0;
    if (sorter)
        sorter->for_each_key(reading.sink, [&] { changed_keys += reading.sink.take(sorter->key(), *sorter) ? 1 : 0; });
    reading.events = std::max(reading.events, changed_keys);
    return result;
}

Moment first_load_moment(const Layout &layout, TimestampTz time)
{
    Moment moment{TimestampTzGetDatum(time), as_observed(layout, time)};
    const char *given = layout.flow.options.initial_valid_from;
    if (given == nullptr)
        return moment;
    const Datum initial = pg::from_text(given, layout.instant_type());
    if (DatumGetTimestampTz(initial) > time)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("initial_valid_from %s is after the first load", given),
             "Give an earlier time, such as '-infinity'.");
    if (has_past(layout))
        moment.initial = initial;
    else
        moment.sequence = initial;
    return moment;
}

std::optional<Datum> as_observed(const Layout &layout, TimestampTz time)
{
    if (!layout.rules.retime || !pg::is_date_or_time(layout.instant_type().oid))
        return std::nullopt;
    return pg::instant_as(time, layout.instant_type());
}

} // namespace cdc::source
