// The steps by which a capture's columns follow one migration of its source. It runs as the change table's owner,
// but adds and renames columns privileged: that role may lack the right to name the table's schema, or a new type's.
#pragma once

#include "capture/mirror.h"
#include "pg/conversion.h"
#include "pg/relation.h"

namespace cdc::capture {

// Before the change table is altered: buffered rows have its present shape. The lock waits for running batches.
void settle_changes(const Capture &capture);

class ColumnMirror {
public:
    explicit ColumnMirror(Capture &capture);

    // Of those that the source has. Null if there is none.
    CaptureColumn *find(const char *name) const;

    void drop_missing(Span<pg::Column> source);
    void drop(CaptureColumn &column, const char *description);
    // Adds or retypes it, if it differs.
    void follow(const pg::Column &column, const Migration &migration);
    void rename(CaptureColumn &column, const char *to);
    CaptureColumn &add_excluded(const char *name);
    // Gives each dropped column's roles to the one that has a name which it had before.
    void pass_on_former_names();

    // Converts the change table's columns, all in one rewrite, and records the values of those that it lacked.
    void finish();

private:
    void begin_step(const char *description);
    CaptureColumn &add(const pg::Column &column, bool has_own_values);
    CaptureColumn &replace(CaptureColumn &old, const pg::Column &column, bool captured, const char *description);
    CaptureColumn &push(CaptureColumn column);
    void note_reused_name(CaptureColumn &column) const;
    void retype(CaptureColumn &known, const pg::Column &column, const Migration &migration);
    bool convert(CaptureColumn &known, pg::Type from, pg::Type to, pg::CastSettings settings);
    void queue_conversion(const CaptureColumn &column, pg::Type to, pg::CastSettings settings);
    void retire(CaptureColumn &column);
    const char *claim_name(const char *name);
    void store_under_its_name(CaptureColumn &column);

    CaptureColumn *dropped_with_name(const char *name) const;
    void succeed(CaptureColumn &old, CaptureColumn &heir, const char *name);
    void link(CaptureColumn &old, CaptureColumn &heir);

    Capture &capture_;
    Vec<CaptureColumn *> columns_;
    Vec<pg::Conversion> conversions_;
    // Where the columns lie whose values must still be recorded.
    Vec<int> unrecorded_;
    Vec<CaptureColumn *> succeeded_;
    bool begun_ = false;
};

} // namespace cdc::capture
