// Finds the rows that meet some criteria.
#pragma once

#include "erasure/store.h"
#include "pg/cast.h"
#include "pg/spi.h"

namespace cdc::erasure {

// Gives NULL for a value that the other type does not have, and never rounds one.
class Converter {
public:
    Converter(pg::Type from, pg::Type to);

    NullableDatum convert(Datum value) const;

private:
    pg::Type from_;
    pg::Type to_;
    bool is_needed_;
    const pg::Cast *cast_ = nullptr;
};

// Visits the set's rows, with their values at these positions as these types. It skips one that they cannot hold.
void for_each_converted(ValueSet &set, Span<int> positions, Span<pg::Type> types, Callback<void(Span<Datum>)> visit);

// One criterion, for rows that begin with these cells.
class Probe {
public:
    Probe(Span<Cell> cells, const Criterion &criterion);

    // Whether the cells have all its columns.
    bool is_bound() const;
    bool is_met_by(TupleTableSlot *row) const { return is_met_from(0, row) && !is_anothers(row); }
    // The row's values in the criterion's types, until the next call. Null if it lacks one.
    const Datum *values_in(TupleTableSlot *row) const;
    // A condition that every row which meets it passes, so that an index can serve.
    const char *filter(pg::Parameters &parameters) const;

private:
    struct Choice {
        int position;
        Converter converter;
    };

    bool is_met_from(int column, TupleTableSlot *row) const;
    bool is_anothers(TupleTableSlot *row) const;
    bool take(int column, const Choice &choice, TupleTableSlot *row) const;

    Span<Cell> cells_;
    ValueSet *set_;
    Span<Mark> others_;
    // For each of its columns, with former cells last.
    Vec<Span<Choice>> choices_;
    Datum *values_;
};

// Adds to each criterion the values that the given rows have in its columns.
class Collector {
public:
    Collector(Span<Cell> cells, Span<Criterion> criteria);

    bool is_needed() const { return !probes_.empty(); }
    void add(TupleTableSlot *row) const;

private:
    Vec<const Probe *> probes_;
    Vec<ValueSet *> sets_;
};

// Any of several.
class Matcher {
public:
    Matcher(Span<Cell> cells, Span<Criterion> criteria);

    bool is_met_by(TupleTableSlot *row) const;
    // Visits the store's rows that do, in one pass under a new snapshot. They have its cells, and then these.
    void scan(const Store &store, const Vec<const char *> &more, Callback<void(TupleTableSlot *)> visit) const;

private:
    Vec<const Probe *> probes_;
};

} // namespace cdc::erasure
