// timeline and diff: what a type 2 target tells of its keys, as changes to their columns.
// They query the target as the caller, so its row security applies, and they leave out columns that are not granted.
#pragma once

#include "pg/arguments.h"

namespace cdc::operate {

// Each value is a jsonb.
struct Step {
    const char *change;
    // Null for an insert or a delete, whose value is the whole row.
    const char *column;
    NullableDatum old_value;
    NullableDatum new_value;
};

void timeline(Oid target, Datum key, Callback<void(const char *at, const Step &, NullableDatum changed_by)> emit);
// `points` has the arguments from_point and to_point.
void diff(Oid target, const pg::Arguments &points, Callback<void(Datum key, const Step &)> emit);

} // namespace cdc::operate
