// Keeps a change table's columns in step with its source's.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

// What is known of how the source came to differ.
struct Migration {
    // Whether rows may have values in new columns that the catalog does not show.
    bool rewritten = false;
    // Columns whose values were computed anew, whether or not their type changed.
    Span<const char *> recomputed;
    // From track(): exactly which columns to capture. Otherwise new ones are, if all were asked for.
    std::optional<Span<const char *>> selection;
};

// Whether the catalog knows every column of the source, and the change table has those that are captured.
bool is_mirrored(const Capture &capture);

// The caller has locked the source against writers.
void mirror_columns(Capture &capture, const Migration &migration);
void mirror_drop(const Capture &capture, const char *column);
// Before a target's column is renamed to make way for its successor. Under its new name it is not captured. But if its
// flow has older changes to apply, their values go on being recorded as the old column's, until finish_retirement.
void mirror_retirement(const Capture &capture, const char *column, const char *new_name, bool still_written);
void finish_retirement(Oid source, const char *new_name);
void mirror_rename(const Capture &capture, const char *from, const char *to);
// Defaults are kept as text, so they must follow an enum's label.
void mirror_label_rename(Oid type, const char *from, const char *to);

} // namespace cdc::capture
