// The rows that a join had at a version, and those that changes may have made or ended.
#pragma once

#include "view/projection.h"
#include "view/reach.h"

namespace cdc::view {

// How much for_each_change tells of a key at a version.
enum class Coverage {
    // All the rows that it had before, and all that it has after.
    AllRows,
    // Those that went and came. It never has two.
    OnlyRow,
    // Those that went and came, and perhaps others as both. The rest can only be found among all the view's rows.
    SomeRows,
};

struct Sighting {
    // As from Projection. One that went may lack all but its keys.
    TupleTableSlot *row;
    // The same for a row that is there both before and after.
    uint64 digest;
    Version version;
    bool is_after;
};

class History {
public:
    // `fields` are the columns wanted, and `keys` positions in the view. `keys_held` says that the tables have had
    // their primary keys since the inputs' version. The branch serves only this object.
    History(Branch &branch, Span<pg::Field> fields, Span<int> keys, bool keys_held, const Inputs &inputs);

    Coverage coverage() const { return coverage_; }
    // What `visit` allocates in any of these is freed per row.
    void for_each_row(Version version, Callback<void(const Sighting &)> visit);
    void for_each_change(capture::VersionRange range, Callback<void(const Sighting &)> visit);
    // Bad rows that belong to no key: those at a version, or those that came in a range.
    void for_each_stray(Version version, Callback<void(TupleTableSlot *)> visit);
    void for_each_stray(capture::VersionRange range, Callback<void(TupleTableSlot *)> visit);

    // A CREATE INDEX for each lookup that has none.
    Vec<const char *> missing_indexes();
    void close() { tables_.close(); }

private:
    Sighting sight(const Fault &fault, Version version, bool is_after);
    Join &join_by(int first_given, Span<Node *> values);
    Join &join_by_primary_key();
    bool compute_key_parts(TupleTableSlot *into) const;
    void collect_candidates(capture::VersionRange range, pg::Sorter &candidates);
    void compare_candidates(capture::VersionRange range, Callback<void(const Sighting &)> visit);
    void project_changes(capture::VersionRange range, Callback<void(const Sighting &)> visit);

    Anchor anchor_;
    Coverage coverage_;
    Snapshot snapshot_;
    Tables tables_;
    Projection projection_;
    Vec<Formula> key_parts_;
    // Those of a row that its digest covers.
    Vec<int> digested_;
};

} // namespace cdc::view
