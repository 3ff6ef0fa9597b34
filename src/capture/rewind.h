// Reading a source as it was at a version: its rows under one snapshot, less the later changes in that snapshot.
// This needs no key and blocks no writer.
#pragma once

#include "capture/change_table.h"

namespace cdc::capture {

// Fails unless the current role may read every row of the table.
void require_all_rows(Oid table);
// The same for the source and its change table.
void require_readable(const Capture &capture);

// Call this after waiting for the horizon, and take the snapshot afterwards: TRUNCATE ignores snapshots.
Vec<Oid> lock_leaves(const Capture &capture);

// Whether the snapshot, or this transaction, has changes after the version.
bool has_changes_after(const Capture &capture, Version version, Snapshot snapshot);

// Rows have the change table's shape and come in no order. Each has a number that follows its physical order.
void scan_source_at(const Capture &capture, Span<Oid> leaves, Version version, Snapshot snapshot,
                    Callback<void(TupleTableSlot *, int64)> visit);

// The oldest version after which every change is known, and optionally the whole table too. Call it after
// taking the snapshot. It reads the latest purge, which a snapshot could miss while pg_repack swaps the catalog.
enum class Need { Changes, Rows };
Version oldest_known(const Capture &capture, Need need);
// `first` to `last` is what the argument could have been.
void require_version_within(const Capture &capture, const char *argument, Version version, Version first, Version last);

} // namespace cdc::capture
