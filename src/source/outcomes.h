// Sorts sightings of a view's rows, and tells what became of each key at each version.
#pragma once

#include "source/sieve.h"
#include "view/history.h"

namespace cdc::source {

class Outcomes {
public:
    struct Outcome {
        Version version;
        // Null if the key has no row any more.
        TupleTableSlot *row;
    };

    // With Coverage::SomeRows, it also needs all the view's rows at version `since`, which is then no outcome.
    Outcomes(const Layout &layout, const Input &input, view::Coverage coverage, Version since);

    // Whether a row has all its keys. Only such a row may be added.
    bool has_key(TupleTableSlot *row) const;
    void add(const view::Sighting &sighting);
    bool empty() const { return empty_; }

    void for_each_key(Action visit);
    // The same, for a visit that may look the key up in the sink.
    void for_each_key(Sink &sink, Action visit);
    // Of the held columns, only the keys are set.
    scd::Row key() const { return key_.row(); }
    // The key's next version that left it with one row or none, and changed it. Where it has several, `repeated` gets
    // each, marked as bad. A row is valid until the next call.
    std::optional<Outcome> next(Callback<void(TupleTableSlot *)> repeated);

private:
    // After the projected ones.
    enum : int { version_column, digest_column, is_after_column, added_columns };

    struct Live {
        int64 digest;
        MinimalTuple row;
    };

    int64 field(int column) const { return DatumGetInt64(head_->tts_values[width_ + column]); }
    void advance();
    bool read_version(Callback<void(TupleTableSlot *)> repeated);
    TupleTableSlot *load(const Live &live);
    void report_repeats(Callback<void(TupleTableSlot *)> repeated);
    void forget(int number);
    void forget_all();

    MemoryContext context_ = CurrentMemoryContext;
    const Layout &layout_;
    view::Coverage coverage_;
    Version since_;
    int fault_position_;
    int width_;
    Vec<int> key_positions_;
    pg::Sorter sorter_;
    bool empty_ = true;

    TupleTableSlot *head_ = nullptr;
    bool head_has_key_ = false;
    // For each held column, where a sorted row has it if it is a key.
    Vec<Datum> head_values_;
    Vec<bool> head_nulls_;
    scd::RowCopy key_;
    Vec<Live> live_;
    bool has_repeats_ = false;
    TupleTableSlot *loaded_;
};

} // namespace cdc::source
