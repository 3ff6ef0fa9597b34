#include "source/repeats.h"

#include "capture/change_table.h"
#include "catalog/store.h"
#include "pg/error.h"
#include "source/captured.h"
#include "source/event_sorter.h"

namespace cdc::source {
namespace {

Vec<const char *> key_names(const Flow &flow, const Offer &offer)
{
    Vec<const char *> keys;
    for (const FlowColumn *key : flow.in_role(&FlowColumn::key_position))
        keys.push(offer.find(key->id)->name);
    return keys;
}

} // namespace

void require_unique_keys(const Flow &flow, const Offer &offer)
{
    const Vec<const char *> keys = key_names(flow, offer);
    if (pg::exists(flow.source()) && !pg::is_unique_on(flow.source(), keys))
        fail(ERRCODE_INVALID_TABLE_DEFINITION,
             psprintf("%s has no unique constraint on keys (%s)", pg::qualified_name(flow.source()),
                      pg::name_list(keys)),
             "Add a primary key or unique constraint. If another column has taken the key's name, drop the old one. "
             "To go without one, use source_kind 'snapshot', or 'feed' for a table with several rows per key.");
}

Version last_key_drop(const Capture &capture)
{
    return catalog::get<Capture>(capture.id).key_dropped_version;
}

bool may_have_lost_key(const Flow &flow, const Offer &offer, const Capture &capture)
{
    const Version dropped = last_key_drop(capture);
    if (flow.checkpoint().key_checked_version || dropped > 0)
        return dropped > flow.checkpoint().key_checked_version.value_or(0);
    // An earlier release kept no record. An index that is older than the change table has been there throughout.
    const Oid index = pg::unique_index_within(flow.source(), key_names(flow, offer));
    return !OidIsValid(index) || index > capture.change_table;
}

bool has_repeated_keys(Reading &reading, Version horizon, Originals originals)
{
    // These two sort with only their keys.
    constexpr scd::Operation added = scd::Operation::Touch;
    constexpr scd::Operation removed = scd::Operation::Vanish;
    EventSorter sorter(reading.layout, EventSorter::Order::Arrival);
    originals([&](scd::Row key) { sorter.add({added, key, {}, std::nullopt}, 0); });

    // Within a version, removals come first, so the count is greatest at its end.
    Sieve sieve(reading, captured_input(reading.layout));
    capture::scan_changes(reading.layout.offer.table, {reading.layout.flow.checkpoint().applied(), horizon},
                          reading.snapshot, [&](capture::Change change) {
                              sieve.extract(change.row, 0);
                              if (sieve.has_key())
                                  sorter.add({change.adds() ? added : removed, sieve.event().values, {}, std::nullopt},
                                             2 * change.version() + (change.adds() ? 1 : 0));
                              return true;
                          });

    bool repeated = false;
    sorter.for_each_key([&] {
        int64 rows = 0;
        while (const scd::Event *event = sorter.next()) {
            rows += event->operation == added ? 1 : -1;
            repeated = repeated || rows > 1;
        }
    });
    return repeated;
}

} // namespace cdc::source
