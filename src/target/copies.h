// Where a flow keeps the values of one of its columns. Changing that runs as the flow's owner, under its lock.
#pragma once

#include "model/offer.h"

namespace cdc::target {

// A column that is named after the source's, in one of the flow's tables.
struct Copy {
    Oid table;
    const char **name;
    const char *prefix;
};

Vec<Copy> copies_of(const Flow &flow, FlowColumn &column);

struct Holder {
    Oid table;
    pg::Column column;
};

// Those, its columns in the ledger and among the erased keys, and the periods if it gives them their type. Only the
// ones that exist.
Vec<Holder> holders_of(const Flow &flow, FlowColumn &column);

// Renames the copies to <name>__<n>. `still_written` says whether pending changes have values for them.
void retire_copies(const Flow &flow, FlowColumn &column, const char *name, bool still_written);
// For a column that the source still has: returns a record for its stored values, as for a dropped column. The flow
// then no longer holds the column. `aside` are the records that it does not have yet.
FlowColumn leave_behind(const Flow &flow, FlowColumn &column, Span<FlowColumn> aside);
// The same, and retires the values.
FlowColumn set_aside(const Flow &flow, FlowColumn &column, Span<FlowColumn> aside);
// Makes the values in the target and the ledger another record's.
void hand_over_values(const Flow &flow, FlowColumn &from, FlowColumn &to);

inline constexpr const char *old_type_hint =
    "Give the source's column its old type again. Or call cdc_scd.drop_flow(), which keeps the target and says where "
    "the waiting changes are.";

// Raises the body's error again as the reason why the flow cannot follow these columns.
void following(const Flow &flow, Callback<const char *()> names, Action body);
void following(const Flow &flow, const FlowColumn &column, Action body);
// For schema_changes, unless a capture has logged it already.
void log_step(const Flow &flow, const char *description, const FlowColumn &column);

} // namespace cdc::target
