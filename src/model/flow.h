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
    // Those whose changes it reads: none if it polls its source.
    Vec<Capture> captures;

    Oid target() const { return options.target; }
    // InvalidOid once it is dropped.
    Oid source() const { return captures.empty() ? options.source : captures[0].source; }
    const char *name() const { return pg::qualified_name(options.target); }
    // The name as an argument, for hints.
    const char *argument() const { return quote_literal_cstr(name()); }

    const Checkpoint &checkpoint() const { return progress.checkpoint; }
    // Whether rows of the capture's source went unseen since the flow's last repair.
    bool has_gap(const Capture &capture) const { return capture.gap_version > progress.repaired_version; }

    bool is_stream() const { return options.is_stream(); }
    bool keeps_history() const { return options.scd_type == 2; }
    bool keeps_previous() const { return options.scd_type == 3; }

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
// Enough to tell what must be locked.
Flow load_flow_without_columns(const FlowOptions &options);

Vec<int32> capture_ids(const FlowOptions &options);
// Those of them that still exist.
Vec<Capture> captures_of(const FlowOptions &options);

// Runs the body as the target's owner, under the flow's fixed settings. Its errors name the flow.
void as_flow(const Flow &flow, Action body);

} // namespace cdc
