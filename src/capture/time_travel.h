// table_at, net_changes and version_at.
#pragma once

#include "capture/change_table.h"

namespace cdc::capture {

// Rows in the shape of the source.
void table_at(Oid source, Version version, Callback<void(TupleTableSlot *)> emit);

// Rows in the shape of the change table.
void net_changes(Oid change_table, std::optional<Version> from, std::optional<Version> to,
                 Callback<void(TupleTableSlot *)> emit);

// A time that an argument gives, and whether a commit at that very time comes after it.
struct Cut {
    const char *argument;
    TimestampTz time;
    bool is_inclusive;
};
// The first version whose commit comes after the cut. `final` are those that are known and final.
Version first_version_from(const Capture &capture, Cut cut, VersionRange final, Snapshot snapshot);
Version version_at(const Capture &capture, TimestampTz instant);

} // namespace cdc::capture
