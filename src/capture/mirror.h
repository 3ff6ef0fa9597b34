// Keeps a change table's columns in step with its source's.
#pragma once

#include "catalog/records.h"
#include "pg/cast.h"

namespace cdc::capture {

// What a statement did to a column that it retyped or computed anew.
struct TypeChange {
    const char *column;
    // By USING or SET EXPRESSION, or by rounding.
    bool alters_values;
    pg::CastSettings settings;
};

// What is known of how the source came to differ.
struct Migration {
    // Whether rows may have values in new columns that the catalog does not show.
    bool rewritten = false;
    Span<TypeChange> changes;
    // From track(): exactly which columns to capture. Otherwise new ones are, if all were asked for.
    std::optional<Span<const char *>> selection;

    const TypeChange *change_of(const char *column) const
    {
        return changes.find([&](const TypeChange &change) { return same_text(change.column, column); });
    }
};

// Whether the catalog knows every column of the source, and the change table has those that are captured.
bool is_mirrored(const Capture &capture);

// The caller has locked the source against writers.
void mirror_columns(Capture &capture, const Migration &migration);
void mirror_drop(Capture capture, const char *column);
// Once all else of a statement that dropped columns is mirrored: some may have been renamed to make way for another.
void mirror_successions(Capture capture);
// Before a target's column is renamed to make way for its successor. Under its new name it is not captured. But if its
// flow has older changes to apply, their values go on being recorded as the old column's, until finish_retirement.
void mirror_retirement(Capture capture, const char *column, const char *new_name, bool still_written);
void finish_retirement(Oid source, const char *new_name);
// After a target's current rows got the values of a successor, which must make no version further down either.
void finish_succession(Oid source, const char *name);
void mirror_rename(Capture capture, const char *from, const char *to);
// Converts columns of the change table to text, so that their types can be dropped.
void release_types(const Capture &capture, Span<const char *> stored_names);
// Defaults are kept as text, so they must follow an enum's label.
void mirror_label_rename(Oid type, const char *from, const char *to);

} // namespace cdc::capture
