// The table in which a flow remembers the keys that were erased, so that no late or repeated event brings them back.
// These run as the flow's owner.
#pragma once

#include "model/layout.h"
#include "pg/index_cursor.h"
#include "pg/row_room.h"
#include "pg/spi.h"
#include "target/stored.h"

namespace cdc::target {

// A table's changes are never late, and an extract with no sequence_by has nothing to tell an old row by.
bool can_get_old_events(const Layout &layout);
// The columns of that table which have this one's type.
Vec<const char *> names_among_erased(const FlowColumn &column);
// Replacements go by the names of the source's columns.
void rename_among_erased(const Flow &flow, Span<const char *> from, Span<const char *> to);
// Call this while the columns still have their followed_name.
void follow_renames_among_erased(const Flow &flow);

class ErasedKeys {
public:
    ErasedKeys(const Layout &layout, Snapshot snapshot);

    // As Sink::for_each_erasure.
    void for_each_erasure(const scd::Event &event, bool is_bad, Callback<void(NullableDatum, scd::Row)> visit);
    void close();

private:
    scd::Row current_values();

    const Layout &layout_;
    pg::IndexCursor cursor_;
    RowCursor rows_;
    Datum *key_;
};

// Which events of a key are from before its erasure. Each part may be missing.
struct OldEvents {
    // Those up to this sequence.
    scd::Row latest;
    // Those before this instant.
    std::optional<Datum> before;
    // Bad ones up to this instant.
    std::optional<Datum> rejected_through;
};

// Adds the keys of one erasure. It creates the table if need be.
class NewlyErased {
public:
    NewlyErased(Flow &flow, const Layout &layout);

    // `key` has the held columns. `replaced` is what Sink::for_each_erasure will give.
    void add(scd::Row key, const OldEvents &old, NullableDatum replaced);
    void write();

private:
    MemoryContext context_ = CurrentMemoryContext;
    Flow &flow_;
    const Layout &layout_;
    Vec<pg::Column> columns_;
    int32 number_;
    pg::Rows rows_;
    std::optional<pg::RowRoom> room_;
};

} // namespace cdc::target
