// A flow's catalog records, together.
#pragma once

#include "catalog/records.h"
#include "pg/relation.h"
#include "pg/sql.h"

namespace cdc {

struct Flow {
    FlowOptions options;
    Vec<FlowColumn> columns;
    Progress progress;
    std::optional<Capture> capture;

    Oid target() const { return options.target; }
    // InvalidOid once it is dropped.
    Oid source() const { return capture ? capture->source : options.source; }
    // For a flow that reads a capture, once offer_to has found it whole.
    const Capture &captured() const { return *capture; }
    Oid change_table() const { return capture->change_table; }
    const char *name() const { return pg::qualified_name(options.target); }
    // The name as an argument, for hints.
    const char *argument() const { return quote_literal_cstr(name()); }

    // Whether rows of its source went unseen since its last repair.
    bool has_gap() const { return capture && capture->gap_version > progress.repaired_version; }
    bool is_stream() const { return options.is_stream(); }
    bool keeps_history() const { return options.scd_type == 2; }
    bool keeps_previous() const { return options.scd_type == 3; }
    // Whether each key's events arrive in the order in which they happened.
    bool in_order() const
    {
        return options.source_kind == SourceKind::Table || options.source_kind == SourceKind::Snapshot;
    }

    FlowColumn *column(ColumnId id) const;
    // Those that the target holds, whether or not the source still has them.
    Vec<FlowColumn *> held_columns() const;
    // The live columns that the flow has a use for.
    Vec<FlowColumn *> read_columns() const;
    // The columns that have a position in this role, in that order.
    Vec<FlowColumn *> in_role(std::optional<int32> FlowColumn::*position) const;
};

std::optional<FlowOptions> find_flow(Oid target);
// Fails unless the table is a flow's target and the caller holds its owner's role. Takes no lock.
FlowOptions require_flow(Oid target, const char *action);
Flow load_flow(const FlowOptions &options);

// Waits for a running batch, and keeps other batches and migrations away until the transaction ends.
Flow lock_flow(Oid target, const char *action);

// After lock_flow, before altering the target. Migrations may run while it waits, so it reads the flow anew.
void lock_target_exclusively(Flow &flow);

// Locks and returns what a batch reads, besides a capture. A snapshot older than a table's TRUNCATE or rewrite would
// find it empty.
Vec<Oid> lock_before_snapshot(const Flow &flow);

// "SELECT … FROM source" of the read columns, to which a WHERE clause can be added.
pg::Sql source_query(const Flow &flow);

// Runs the body as the target's owner, under the flow's fixed settings.
void as_flow(const Flow &flow, Action body);

} // namespace cdc
