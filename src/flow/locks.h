// How a flow is locked. A migration locks its source and then its change table, and the application queues behind it.
// So nothing here waits for one of a flow's locks while holding a table that a migration wants:
//
//   lock_flow, lock_target_exclusively   take theirs together, and wait for one only while they hold no other.
//   lock_for_verifying                   goes in a migration's order: source, change table.
//   lock_progress                        takes no table at all.
//   lock_records                         takes no input at all: the flow's own lock, and then the target.
//
// DDL changes a flow's records under an exclusive lock on one of these, so the records are read afterwards.
// lock_before_snapshot comes last. What can only be locked later still is covered by pg::giving_way.
#pragma once

#include "catalog/locks.h"
#include "model/flow.h"

namespace cdc::flow {

// Waits for a running batch, and keeps other batches and migrations away until the transaction ends. A flow whose view,
// or what it polls, was dropped and created again gets the new one.
Flow lock_flow(Oid target, const char *action);
// What that takes, for a call that needs several flows together.
Vec<catalog::Wanted> locks_of(const Flow &flow);
// After lock_flow, before altering the target. Migrations may run while it waits, so it reads the flow anew.
void lock_target_exclusively(Flow &flow);

// Keeps migrations away, and lets batches go on.
Flow lock_for_verifying(Oid target);

// For changing a flow's records without reading its source. Keeps batches away.
void lock_records(Oid target, LOCKMODE target_mode);

// For changing only a flow's progress and audit. It waits for no lock on a table.
FlowOptions lock_progress(Oid target, const char *action);

// Locks and returns what a pass reads, besides a change table. A snapshot older than a table's TRUNCATE or rewrite
// would find it empty.
Vec<Oid> lock_before_snapshot(const Flow &flow);

} // namespace cdc::flow
