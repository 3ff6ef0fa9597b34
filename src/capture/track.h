// A capture's life: starting it, changing its options, noting that it missed rows, and ending it.
#pragma once

#include "catalog/records.h"
#include "pg/names.h"

namespace cdc::capture {

// What a capture will record from now on.
struct Recording {
    Span<const char *> columns;
    bool deletes;
    bool context;
};

struct TrackOptions {
    const char *columns = nullptr;
    const char *except_columns = nullptr;
    std::optional<pg::TableName> change_table;
    bool capture_deletes = true;
    Interval retention{0, 7, 0};
    bool context = false;
    bool implicit = false;
    // Called with the readers locked out, if the table is tracked already. It may refuse what would be captured from
    // now on.
    void (*require_acceptable)(const Capture &, const Recording &) = nullptr;
};

std::optional<Capture> find_capture(Oid source);
Capture require_capture(Oid source);
// The same as find_capture, after locking the records against other changes.
std::optional<Capture> lock_capture(Oid source);

Capture track(Oid source, const TrackOptions &options);
// Brings triggers and columns back in line, keeping the options.
// Does nothing, and needs no rights, if all is well. Warns of each flow but the one being repaired.
void restore(Capture &capture, Oid being_repaired = InvalidOid);
void begin_capturing_deletes(Capture &capture);
void begin_capturing_context(Capture &capture);
void untrack(Oid source, bool drop_changes, bool force);
// The capture stays without a source, because its flows still have its last changes to apply.
void let_source_go(Capture &capture, const char *description);
// Removes what is left of a capture whose tables may be gone.
void end_capture(const Capture &capture, bool drop_changes);

// Why the table cannot be tracked, or null.
const char *untrackable(Oid source);
// A sentence for each reason why changes may be going unseen now. Takes no lock on the source.
Vec<const char *> blind_spots(const Capture &capture);
// Stops the capture's flows until they are repaired.
void note_gap(Capture &capture, const char *reason);
// After DDL on the triggers of one of the source's tables: records whether changes are being seen.
void note_trigger_state(Capture &capture, Oid touched);

} // namespace cdc::capture
