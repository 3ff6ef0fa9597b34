// What is to be erased, in the column names of one relation. It is translated at each step downstream.
#pragma once

#include "erasure/value_set.h"
#include "pg/relation.h"

namespace cdc::erasure {

using Names = Span<const char *>;

// A constant by which a UNION marks the rows of another of its arms.
struct Mark {
    Names columns;
    const char *text;
};

// A row meets it if its values are among these, and it has none of the marks.
struct Criterion {
    // For each of the set's types, the columns that may have that value. None if the relation lacks it.
    Span<Names> columns;
    ValueSet *values;
    // Otherwise it has the keys of rows that were found.
    bool is_given = false;
    Span<Mark> others{};

    bool has(const char *column) const
    {
        return columns.find([&](Names names) { return has_name(names, column); }) != nullptr;
    }
};

// Whether they have a name for each of the columns.
bool covers(Names names, Span<Names> columns);

struct Replacement {
    Names columns;
    // Null for NULL.
    const char *text;
    // The columns were computed from a replaced one. They keep what is computed anew.
    bool is_computed = false;
    // They are a target's retired or previous_ forms, as in Cell.
    bool is_former = false;
};

// A column of one relation shows in a column of the next.
struct Link {
    const char *from;
    const char *to;
    bool is_computed = false;
    bool is_former = false;
};

struct Subject {
    Span<Criterion> criteria{};
    // Otherwise rows are removed.
    bool replaces = false;
    Span<Replacement> replacements{};
    // After a join, the columns that come from the erased relation. Before one, all do.
    std::optional<Names> own{};
    // And those that come from the others. A constant is neither.
    Names foreign{};
    // Columns that a source further up has lost, as in Cell.
    Names lost{};
    // The sets of columns that tell the erased relation's rows apart, as in Criterion.
    Span<Span<Names>> unique_keys{};

    // A column that is computed from a replaced one is replaced with NULL.
    Subject through(Span<Link> links) const;
    Subject without_keys() const;
    Subject without(Span<Mark> others) const;
    Subject joined_to(Names columns) const;
    // As if the relation that it has reached were the erased one.
    Subject unjoined() const { return {criteria, replaces, replacements}; }
    Subject with(const Criterion &criterion) const;
    Subject with(const Replacement &replacement) const;
    Subject with_lost(Names columns) const;
    Subject with_unique_key(Names columns) const;
    // Whether they cover any criterion that was given.
    bool can_be_matched_by(Names columns) const;
    // Whether some of these columns tell which row of the erased relation a row shows.
    bool is_identified_by(Names columns) const;
    // Null if the column stays.
    const Replacement *replacement_of(const char *column) const;
    bool owns(const char *column) const { return !own || has_name(*own, column); }
};

// The role that reads the relation and its values. Its views and types run its owner's code, which must not get the
// rights of a caller who has more.
Oid reader_of(Oid relation);
// From the arguments of erase, under the caller's settings. They may name these columns of the relation.
Subject read_subject(Oid relation, Span<pg::Column> columns, Datum match, std::optional<Datum> replace_with);

} // namespace cdc::erasure
