// Installing, recognising and removing a capture's triggers: one for rows on the source, which partitions inherit, and
// one for TRUNCATE on each leaf, which they do not.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

Oid trigger_function();
// The capture that a trigger stands for, if it has the form that track() gives it and is no copy of another.
std::optional<int32> capture_of_trigger(Relation table, const Trigger &trigger);

// Makes every trigger present and ENABLE ALWAYS, and registers the leaves. Returns whether anything was amiss.
bool install_triggers(const Capture &capture);
void remove_triggers(const Capture &capture);

std::optional<CaptureLeaf> find_leaf(const Capture &capture, Oid leaf);
// Whether the partition is being detached, and no longer counts as part of the source.
bool has_left(const Capture &capture, Oid partition);
// The source's leaves, less foreign tables and those that have left.
Vec<Oid> captured_leaves(const Capture &capture, LOCKMODE mode);
// For a table that has become one of the source's leaves, or is one no more.
void add_leaf(const Capture &capture, Oid leaf);
void remove_leaf(const CaptureLeaf &leaf);

// pg_restore --disable-triggers ends each table with ENABLE TRIGGER ALL, which loses the ALWAYS.
void mend_restored_triggers(Oid table);

bool has_row_trigger(const Capture &capture);
// Those that need triggers, at or below one of the source's tables, parents first. These three take no lock.
Vec<Oid> tables_with_triggers(const Capture &capture, Oid top);
// A sentence for each trigger that is missing or not ENABLE ALWAYS, on one of those tables or on all.
Vec<const char *> trigger_problems(const Capture &capture, Oid table);
Vec<const char *> trigger_problems(const Capture &capture);

} // namespace cdc::capture
