// A flow's catalog records, together.
#pragma once

#include "catalog/records.h"
#include "pg/relation.h"
#include "pg/sql.h"

namespace cdc {

// Among FlowColumns or Offereds: the one with this id, or the last of its successors. Null if one of them is missing.
template <typename Column>
const Column *heir_among(const Span<Column> &columns, ColumnId id)
{
    const auto has_the_id = [&](const Column &column) { return column.id == id; };
    const Column *heir = columns.find(has_the_id);
    // A damaged catalog may have a cycle.
    for (int i = 0; heir != nullptr && heir->successor && i < columns.size(); i++) {
        id = *heir->successor;
        heir = columns.find(has_the_id);
    }
    return heir;
}

struct Flow {
    FlowOptions options;
    Vec<FlowColumn> columns;
    Progress progress;
    // Those whose changes it reads: none if it polls its source.
    Vec<Capture> captures;
    // What ties it to them, if it reads a view.
    Vec<FlowCapture> links;
    // Those that its tables have yet to follow, oldest first.
    Vec<Retyping> retypings{};
    // For a call that changes which columns it holds: those of its source that it must not take up as new ones
    // meanwhile.
    Span<const char *> declined{};

    Oid target() const { return options.target; }
    // InvalidOid once it is dropped.
    Oid source() const { return options.capture_id && !captures.empty() ? captures[0].source : options.source; }
    // Whether it has nothing left to read, not even the last changes of a dropped table.
    bool is_cut_off() const { return !pg::exists(source()) && (captures.empty() || options.reads_view); }
    const char *name() const { return pg::qualified_name(options.target); }
    // The name as an argument, for hints.
    const char *argument() const { return quote_literal_cstr(name()); }

    const Checkpoint &checkpoint() const { return progress.checkpoint; }
    // Whether rows of the capture's source went unseen since the flow's last repair.
    bool has_gap(const Capture &capture) const;
    // When the capture's table became a part of the flow's view. 0 if it reads none.
    Version joined_version(const Capture &capture) const;

    bool is_stream() const { return options.is_stream(); }
    bool keeps_history() const { return options.scd_type == 2; }
    bool keeps_previous() const { return options.scd_type == 3; }

    // Whether rows that it did not make itself may need a first_valid_from or an overwritten value.
    bool has_rules_across_periods() const;

    // Whether its view has gained the column, and the target's rows have yet to get their values.
    bool is_being_filled(const FlowColumn &column) const
    {
        return options.reads_view && (column.takes_over_at || (checkpoint().known_columns &&
                                                               number_of(column.id) > *checkpoint().known_columns));
    }
    // Whether it has taken the name of a retired one, as after a change of type.
    bool is_successor(const FlowColumn &column) const;

    // Whether current rows have yet to get a successor's values, or to be matched with retyped keys.
    bool has_takeover() const;
    // Whether the next batch reads the whole source again, after a reset or because it is a new one.
    bool must_reread() const { return progress.owed == Owed::Rereading || progress.owed == Owed::Matching; }
    // For either reason, current rows need not agree with the source before the next batch.
    bool is_unsettled() const { return has_takeover() || must_reread(); }

    FlowColumn *column(ColumnId id) const;
    // The column itself, or the last of its successors.
    const FlowColumn *heir_of(ColumnId id) const { return heir_among(columns, id); }
    // The greatest of their ids.
    int32 last_column_number() const { return columns.empty() ? 0 : number_of(columns.back().id); }
    // Those that the target holds, whether or not the source still has them.
    Vec<FlowColumn *> held_columns() const;
    // The live columns that the flow has a use for.
    Vec<FlowColumn *> read_columns() const;
    // The columns that have a position in this role, in that order.
    Vec<FlowColumn *> in_role(std::optional<int32> FlowColumn::*position) const;
    // The target's keys, and for type 2 the start of a period.
    Vec<const char *> target_order() const;
    // Those that a batch reads by their own indexes. Any but the target may be InvalidOid.
    std::array<Oid, 4> indexed_tables() const { return {target(), options.ledger, options.seen, options.erased}; }
};

Flow copy_of(const Flow &flow);

inline constexpr int64 unknown_member_key = -1;

// A condition that all rows of the target meet, but for the unknown member.
const char *all_but_unknown_member(const FlowOptions &options);

// A type 2 row's valid_to as SQL, and NULL while it is open.
const char *end_of_version(const FlowOptions &options);

std::optional<FlowOptions> find_flow(Oid target);
// Whether the relation is a target, and this its _batch_id. A flow that reads it leaves that out.
bool is_batch_id_of(Oid relation, const char *column);
FlowOptions require_flow(Oid target);
// Fails unless the table is a flow's target and the caller holds its owner's role. Takes no lock.
FlowOptions require_flow(Oid target, const char *action);
Flow load_flow(const FlowOptions &options);
// Enough to tell what must be locked.
Flow load_flow_without_columns(const FlowOptions &options);
// Once the flow's tables are as its columns say: puts those in order of id, stores them, and forgets the retypings.
void save_columns(Flow &flow);

Vec<int32> capture_ids(const FlowOptions &options);
// Those of them that still exist.
Vec<Capture> captures_of(const FlowOptions &options);

// The body of a target's _as_of function, up to its condition.
const char *as_of_body_start(Oid target);

// Runs the body as the target's owner, under the flow's fixed settings. Its errors name the flow.
void as_flow(const Flow &flow, Action body);

} // namespace cdc
