// The shape of a change table, and reading one in commit order.
#pragma once

#include "catalog/records.h"
#include "pg/relation.h"

namespace cdc::capture {

// The added columns come first, at these positions.
enum : int { version_column, timestamp_column, ordinal_column, type_column, added_column_count };

enum class ChangeType { Insert, Preimage, Postimage, Delete };

Vec<pg::Column> added_columns();
// The primary key: version and ordinal.
Vec<const char *> change_order();
// What a table has that captured changes would bypass, such as "constraint positive".
Vec<const char *> ignored_additions(Oid table);

Datum change_type_datum(ChangeType type);

// A row in the shape of the change table.
struct Change {
    TupleTableSlot *row;

    Version version() const { return DatumGetInt64(row->tts_values[version_column]); }
    TimestampTz time() const { return DatumGetTimestampTz(row->tts_values[timestamp_column]); }
    ChangeType type() const;
    // Only for one that was read from its table.
    Oid change_table() const { return row->tts_tableOid; }
    // Whether the row came into the table, rather than left it.
    bool adds() const { return type() == ChangeType::Insert || type() == ChangeType::Postimage; }
};

// Where a change belongs among those of its transaction.
struct Command {
    CommandId id;
    // Made by a trigger. Such a change belongs no earlier than the last one that was not.
    bool nested = false;
};

struct VersionRange {
    Version after = 0;
    Version through = PG_INT64_MAX;
};

// Visits changes in order until `visit` returns false. What it allocates is freed per row.
void scan_changes(Oid change_table, VersionRange range, Snapshot snapshot, Callback<bool(Change)> visit);
// The same for several tables, in order of version, and within one table after table.
void scan_merged_changes(const Vec<Oid> &change_tables, VersionRange range, Snapshot snapshot,
                         Callback<bool(Change)> visit);

struct Pending {
    Version version;
    TimestampTz time;
};

std::optional<Pending> first_change_after(Oid change_table, Version version, Snapshot snapshot);
// The same under the active snapshot. Waits for no lock, and is empty if it would have to.
std::optional<Pending> peek_change_after(Oid change_table, Version version);
// Under the latest snapshot.
bool has_change_in(Oid change_table, VersionRange range);

// An empty slot in the change table's shape.
TupleTableSlot *make_change_slot(Oid change_table);
// The position in such a slot of a column that the source still has.
int position_of(const Capture &capture, const CaptureColumn &column);
pg::Type stored_type(const Capture &capture, int position);
Vec<int> live_positions(const Capture &capture);

struct Recorded {
    const char *source_name;
    int position;
};

// The columns that a new change has values for: the live ones, and those whose retirement is not finished.
Vec<Recorded> recorded_columns(const Capture &capture);

} // namespace cdc::capture
