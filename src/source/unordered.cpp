#include "source/unordered.h"

#include "target/ledger.h"

namespace cdc::source {
namespace {

// Relaxing max_lateness does not bring back what was pruned, so the limit never moves back.
std::optional<Datum> earliest_allowed(const Layout &layout)
{
    const Progress &progress = layout.flow.progress;
    const pg::Type type = layout.instant_type();
    std::optional<Datum> earliest;
    if (progress.pruned_before != nullptr)
        earliest = pg::from_text(progress.pruned_before, type);
    if (progress.newest == nullptr || layout.flow.options.max_lateness == nullptr)
        return earliest;

    const Datum limit = subtract(pg::from_text(progress.newest, type), type, layout.flow.options.max_lateness);
    return earliest && ApplySortComparator(*earliest, false, limit, false, pg::make_comparator(type)) > 0 ? earliest
                                                                                                          : limit;
}

} // namespace

Datum subtract(Datum value, pg::Type type, const char *distance)
{
    const pg::Type distance_type = pg::plain_type(pg::distance_type(type.oid));
    const pg::Type result_type = pg::plain_type(type.oid);
    pg::Sql sql;
    if (type.oid == DATEOID) {
        // Rounded up, as no date lies within a part of a day. Dates go further than timestamps.
        sql << "SELECT (least($1, date '294276-01-01') - $2 + interval '1 day -1 microsecond')::date";
    } else if (const int64 least = pg::least_integer(type.oid); least != 0) {
        sql << "SELECT greatest($1::numeric - $2, " << least << ")::" << result_type;
    } else {
        sql << "SELECT ($1 - $2)::" << result_type;
    }
    return pg::query_value(sql, {{type.oid, value}, {distance_type.oid, pg::from_text(distance, distance_type)}})
        .value_or(value);
}

void prune(const Layout &layout, Progress &progress)
{
    const std::optional<Datum> earliest =
        layout.flow.options.max_lateness != nullptr ? earliest_allowed(layout) : std::nullopt;
    if (!earliest)
        return;
    target::prune_ledger(layout, *earliest);
    progress.pruned_before = pg::to_text(*earliest, layout.instant_type().oid);
}

UnorderedEvents::UnorderedEvents(Reading &reading, const Input &input)
    : reading_(reading), layout_(reading.layout), sieve_(reading, input),
      sorter_(reading, EventSorter::Order::Sequence), truncate_(layout_.rules.sequence(reading.dimension.cells()))
{
    sieve_.refuse_before(earliest_allowed(layout_));
}

void UnorderedEvents::add(TupleTableSlot *row, int64 arrival, const char *fault)
{
    reading_.events++;
    const Verdict verdict = fault != nullptr ? sieve_.condemn(fault) : sieve_.judge(row, 0);
    const scd::Event &event = sieve_.event();
    if (verdict == Verdict::Bad) {
        if (rejecting_)
            sieve_.reject(row);
        else
            skipped_++;
        return;
    }

    reading_.newest.note(event);
    if (verdict == Verdict::Event) {
        sorter_.add(event, arrival);
    } else if (layout_.rules.deletes != Deletes::Ignore && reading_.dimension.add_truncate(event.sequence)) {
        // Keys are folded again from the first new truncate on, or at the last one if only the last event counts.
        const int wanted = layout_.rules.recall == scd::Recall::LastInstant ? 1 : -1;
        const scd::Columns sequence = layout_.rules.sequence(reading_.dimension.cells());
        if (!std::exchange(has_truncate_, true) || sequence.compare(event.sequence, truncate_.row()) * wanted > 0)
            truncate_.assign(event.sequence);
    }
}

void UnorderedEvents::touch_truncated_keys()
{
    // As the earliest arrival, a touch hides no event that ties with it.
    reading_.dimension.for_each_key_from(truncate_.first(), [&](scd::Row key) {
        sorter_.add({scd::Operation::Touch, key, truncate_.row(), std::nullopt}, -1);
    });
}

void UnorderedEvents::fold()
{
    if (has_truncate_)
        touch_truncated_keys();
    sorter_.fold_all(sorter_);
}

} // namespace cdc::source
