// The tables that hold values of a source, and which of their columns stands for which of the source's.
#pragma once

#include "erasure/subject.h"
#include "model/flow.h"

namespace cdc::erasure {

struct Cell {
    // The name that the source's column has today, or had last.
    const char *meaning;
    const char *name;
    pg::Type type;
    // It is a retired or previous_ form, or the source has lost the column. NULL in it is no value, and stays.
    bool is_former = false;
    bool is_previous = false;
    // The source has no column of that meaning any more.
    bool is_lost = false;
    // Closed versions have the current one's value.
    bool is_overwritten = false;
};

struct Store {
    Oid table = InvalidOid;
    Vec<Cell> cells{};
    // Conditions on its rows, as SQL. The first says which may be touched at all.
    const char *condition = "true";
    // Whether what the source still shows may stay in the row.
    const char *may_stay = "true";
    // Whether NULL is no value in any of its cells.
    const char *keeps_nulls = "false";
    // Whether every flow has had it.
    const char *is_applied = "true";

    // Otherwise only computed values may stay, and NULLs.
    bool follows_source = true;

    Names meanings() const;
    // Whether it has those of any criterion that was given, and whether it lacks those of any.
    bool can_match(const Subject &subject) const;
    bool can_miss(const Subject &subject) const;
    // The meanings of its lost columns that stay, though they may have been made from a replaced one.
    Vec<const char *> unreached_by(const Subject &subject) const;
};

// Some columns of a relation, as themselves.
Store source_store(Oid relation, Callback<bool(const char *)> is_wanted);
Store change_store(const Capture &capture);
Store target_store(const Flow &flow);
// The ledger and the staging table, where the flow has them.
Vec<Store *> helper_stores(const Flow &flow);

// A column of a flow or capture, with every name under which a reject may have its value.
struct Known {
    ColumnId id;
    const char *meaning;
    // Today's comes first.
    Names names;
    bool is_former;
    bool is_lost;
};
Vec<Known> known_columns(const Flow &flow);
Vec<Known> known_columns(const Capture &capture);

// From the source's names to the target's, for the flows that read that.
Vec<Link> links_of(const Flow &flow, const Store &target);

} // namespace cdc::erasure
