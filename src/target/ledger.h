// The table in which a dimension keeps what late events need and its target cannot tell.
#pragma once

#include "model/layout.h"
#include "pg/error.h"

namespace cdc::target {

// The ledger's `kind` for a truncate event, which has no key. The others are those of scd::MemoKind.
inline constexpr int16 truncate_kind = 3;

// The names of a flow's columns in its ledger, which no migration changes.
const char *ledger_value_name(const FlowColumn &column);
const char *ledger_sequence_name(int index);

// A memo has an event's columns, and then these.
struct LedgerShape {
    explicit LedgerShape(const Layout &layout);

    Vec<pg::Column> columns;
    int kind;
    int deleted;
    // With columns_to_update, for an event that omits some: the ids of the columns that it sets to NULL.
    std::optional<int> cleared;
};

// Fails unless the ledger is there, and has that shape.
LedgerShape checked_ledger_shape(const Layout &layout);
// The columns of its index.
Vec<const char *> ledger_order(const Layout &layout);

// These two do nothing for a flow that needs no ledger.
void create_ledger(Flow &flow, const Offer &offer);
// Takes no lock.
void require_ledger(const Flow &flow);
// What pruning needs.
void index_ledger_by_sequence(const Flow &flow);

// Visits the sequence of each truncate event.
void for_each_truncate(const Layout &layout, Callback<void(scd::Row)> visit);
// Visits the values of each memo at or after the instant.
void for_each_memo_from(const Layout &layout, scd::Value instant, Snapshot snapshot, Callback<void(scd::Row)> visit);
// Forgets what no event at or after this instant can need, or only so many rows of it. Returns how many.
int64 prune_ledger(const Layout &layout, Datum instant, std::optional<int64> limit = std::nullopt);

// Forgets all at or after the instant.
void cut_ledger(const Layout &layout, Datum instant);

// For a flow whose columns have new ids.
void renumber_cleared_columns(const Flow &flow, Span<int32> from, Span<int32> to);

[[noreturn]] void fail_on_damaged_ledger(const Flow &flow, Place place = Place::caller());

} // namespace cdc::target
