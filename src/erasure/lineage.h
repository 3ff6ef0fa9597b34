// Which columns of a view come from which columns of its relations. Any view will do, also one that a flow can only
// poll.
#pragma once

#include "erasure/subject.h"

namespace cdc::erasure {

// A self-join uses its table twice, and each use stands for other rows.
struct Use {
    Oid relation;
    Span<Link> links;
    // Of the arms of a UNION in which it is, and of those in which it is not.
    Span<Mark> marks;
    Span<Mark> others;
    // The view's columns that come only from its other uses.
    Names foreign;
    // Whether the view may leave some of its rows out.
    bool is_filtered;

    // The view's columns that show one of its own as it is.
    Names plain_columns() const;
    // Whether all rows of the other have one of those marks.
    bool is_told_from(const Use &other) const;
};

// One step only: a view within it is a relation like any other.
Vec<Use> uses_in(Oid view);
// From each of the relation's columns to its others that have the same value, or one that is computed from it.
Vec<Link> derived_in(Oid relation);

} // namespace cdc::erasure
