#include "source/repeats.h"

#include "capture/rewind.h"
#include "catalog/store.h"
#include "pg/error.h"
#include "source/event_sorter.h"
#include "source/sieve.h"

namespace cdc::source {
namespace {

Vec<const char *> key_names(const Flow &flow)
{
    Vec<const char *> keys;
    for (const FlowColumn *key : flow.in_role(&FlowColumn::key_position))
        keys.push(key->source_name);
    return keys;
}

Version last_key_drop(const Flow &flow)
{
    return catalog::get<Capture>(flow.captured().id).key_dropped_version;
}

} // namespace

void require_unique_keys(const Flow &flow)
{
    const Vec<const char *> keys = key_names(flow);
    if (pg::exists(flow.source()) && !pg::is_unique_on(flow.source(), keys))
        fail(ERRCODE_INVALID_TABLE_DEFINITION,
             psprintf("%s has no unique constraint on keys (%s)", pg::qualified_name(flow.source()),
                      pg::name_list(keys)),
             "Add a primary key or unique constraint. For a table with several rows per key, use source_kind 'feed'.");
}

bool may_have_lost_key(const Flow &flow)
{
    if (!flow.options.needs_unique_source())
        return false;
    const Version dropped = last_key_drop(flow);
    if (flow.progress.checkpoint.key_checked_version || dropped > 0)
        return dropped > flow.progress.checkpoint.key_checked_version.value_or(0);
    // An earlier release kept no record. An index that is older than the change table has been there throughout.
    const Oid index = pg::unique_index_within(flow.source(), key_names(flow));
    return !OidIsValid(index) || index > flow.change_table();
}

void note_key_checked(Flow &flow)
{
    flow.progress.checkpoint.key_checked_version = last_key_drop(flow);
}

void for_each_original(Reading &reading, const Vec<Oid> &leaves, Callback<void(scd::Row)> visit)
{
    const Layout &layout = reading.layout;
    if (pg::exists(layout.flow.source())) {
        Sieve sieve(reading, captured_input(layout));
        capture::scan_source_at(layout.flow.captured(), leaves, reading.progress.checkpoint.version.value_or(0),
                                reading.snapshot, [&](TupleTableSlot *row, int64) {
                                    sieve.extract(row, 0);
                                    if (sieve.has_key())
                                        visit(sieve.event().values);
                                });
    } else if (layout.rules.deletes != Deletes::Ignore) {
        // With the source gone, the target's live rows are the best witness.
        target::RowCursor rows(layout, reading.dimension.cells(), reading.snapshot);
        for (const scd::TargetRow *row = rows.first_of_all(); row != nullptr; row = rows.next()) {
            if (!row->to && !row->deleted)
                visit(row->values);
        }
        rows.close();
    }
}

bool has_repeated_keys(Reading &reading, Version horizon, const Vec<Oid> &leaves)
{
    // These two sort with only their keys.
    constexpr scd::Operation added = scd::Operation::Touch;
    constexpr scd::Operation removed = scd::Operation::Vanish;
    EventSorter sorter(reading, EventSorter::Order::Arrival);
    for_each_original(reading, leaves, [&](scd::Row key) { sorter.add({added, key, {}, std::nullopt}, 0); });

    // Within a version, removals come first, so the count is greatest at its end.
    Sieve sieve(reading, captured_input(reading.layout));
    capture::scan_changes(reading.layout.flow.change_table(),
                          {reading.progress.checkpoint.version.value_or(0), horizon}, reading.snapshot,
                          [&](capture::Change change) {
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
