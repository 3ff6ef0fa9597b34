// Which column of a history made elsewhere is what.
#pragma once

#include "model/layout.h"
#include "pg/cast.h"

namespace cdc::history {

// What a tool calls its columns.
struct Format {
    const char *name;
    const char *valid_from;
    const char *valid_to;
    // Used if it is there.
    const char *is_deleted;
    const char *end_gap;
};

Span<const Format> formats();

// The arguments of import_history. A null name leaves the choice to the format.
struct Request {
    Oid relation = InvalidOid;
    // Null for the flow's own names.
    const Format *format = nullptr;
    const char *valid_from = nullptr;
    const char *valid_to = nullptr;
    const char *is_deleted = nullptr;
    const char *end_gap = nullptr;
    const char *open_end = nullptr;
    bool trims = false;
    // The caller's.
    pg::CastSettings settings;
};

// Null stands for a column that the history lacks.
struct Columns {
    // For each column that the flow holds.
    Vec<const pg::Column *> held;
    const pg::Column *from = nullptr;
    // Null if `from` is a range.
    const pg::Column *to = nullptr;
    const pg::Column *deleted = nullptr;
    const pg::Column *number = nullptr;
};

// Gives a NOTICE of those that have no match, on either side.
Columns match_columns(const Layout &layout, const Request &request);

} // namespace cdc::history
