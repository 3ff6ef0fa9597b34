// Finds the anchor's rows that each change of a table may concern.
//
// Every table has a path to the anchor, along conditions that its rows must meet to show in the view. If a row of the
// view comes or goes at a version, some row in it changed then. Of those on one path take the nearest to the anchor:
// the rows beyond it did not change, so walking the path from it, at that version, finds the anchor's row.
#pragma once

#include "view/anchor.h"
#include "view/join.h"

namespace cdc::view {

class Reach {
public:
    Reach(Tables &tables, const Anchor &anchor);

    // For the changes in the range. `visit` finds the anchor's row in the registers, and may get it many times.
    void for_each_reached(capture::VersionRange range, Callback<void(Version)> visit);
    void advise(Vec<const char *> &statements);

private:
    struct Link {
        int parent;
        List *conditions;
    };

    List *link_conditions(int item, int parent) const;
    void choose_links();
    Join &walk_from(int item);

    Tables &tables_;
    const Branch &branch_;
    int anchor_;
    // By item.
    Link *links_;
};

// A row for which a join's expression cannot be computed matches no row of the anchor, and would go unnoticed.
class Strays {
public:
    Strays(Tables &tables, const Anchor &anchor) : tables_(tables), anchor_(anchor.item) {}

    // Those that came in the range.
    void for_each_new(capture::VersionRange range, Callback<void(const Fault &)> visit);
    void for_each_at(Version version, Callback<void(const Fault &)> visit);

private:
    // Null if the item can have none.
    Group *group_for(int item) const;
    void report(int item, Fault fault, Callback<void(const Fault &)> visit) const;

    Tables &tables_;
    int anchor_;
};

} // namespace cdc::view
