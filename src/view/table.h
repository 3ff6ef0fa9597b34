// One use of a table in a view: puts its rows, and those of its change table, into its item's registers.
#pragma once

#include "capture/row_map.h"
#include "view/registers.h"

namespace cdc::view {

// Fails unless the capture records these columns of its source.
void require_captured(Oid view, const Capture &capture, Span<const char *> columns);

class Table {
public:
    struct Leaf {
        Relation relation;
        TupleTableSlot *row;
        const capture::RowMap *map;
    };

    // The caller has locked the leaves.
    Table(const Branch &branch, int item, const Registers &registers, const Capture &capture, Span<Oid> leaves);

    const Branch &branch() const { return branch_; }
    int item() const { return item_; }
    const Registers &registers() const { return registers_; }
    const Capture &capture() const { return capture_; }
    // The item's registers, and the types in which their values are stored.
    const Vec<int> &numbers() const { return numbers_; }
    const Vec<pg::Type> &types() const { return types_; }
    Span<Leaf> leaves();

    // The row in the leaf's slot.
    void load(const Leaf &leaf) const;
    // One in the change table's shape that has today's columns. Returns why a value does not fit today's type, or null.
    const char *load(TupleTableSlot *row) const;
    // A change from before a column was retyped has the value in the retired one.
    const char *load(capture::Change change) const;
    // Whether it is such a one.
    bool is_outdated(capture::Change change) const
    {
        return !retired_.empty() && change.version() <= retired_[0].through;
    }
    // Loads a change as an event of a feed. If a retired column's successor had been written by then, that counts.
    const char *load_event(capture::Change event) const;
    // Whether that must fall back on the retired column.
    bool needs_cast(capture::Change event) const;
    // A JSON object, made at that version. Returns false if it lacks a column, has a value that does not fit, or has
    // one that a migration has replaced since.
    bool load(const JsonbValue &row, Version made_at) const;
    // The last versions that have their values in a retired column.
    Vec<Version> retirements(bool only_restated = false) const;

    // Between the registers and the first columns of a row of types().
    void pack(TupleTableSlot *row) const;
    void unpack(TupleTableSlot *row) const;

    void close();

private:
    // A column of the change table whose values must be converted.
    struct Converted {
        // In numbers_.
        int column;
        int position;
        const pg::Cast *cast;
        // For a retired one, the last version that has its values.
        Version through = 0;
        // Whether a migration may then have recorded each row's new value.
        bool is_restated = false;
        // What its successor shows in changes from before that was added, unless it is NULL.
        std::optional<Datum> successor_default = std::nullopt;
    };

    const JsonbValue *member_for(int column, const JsonbValue &row) const;
    bool lacks_successor(const Converted &retired, capture::Change change) const;
    // With the values of those retired columns that count.
    const char *load_casting(TupleTableSlot *row, Callback<bool(const Converted &)> counts) const;
    void load_as_stored(TupleTableSlot *row) const;
    void convert(const Converted &converted, TupleTableSlot *row) const;
    const char *try_to_convert(const Converted &converted, TupleTableSlot *row) const;

    MemoryContext context_ = CurrentMemoryContext;
    const Branch &branch_;
    int item_;
    const Registers &registers_;
    const Capture &capture_;
    Vec<int> numbers_;
    Vec<pg::Type> types_;
    Vec<Vec<const char *>> former_names_;
    // In the change table.
    Vec<int> positions_;
    // The latest first.
    Vec<Converted> retired_;
    // Those that have kept a wider type.
    Vec<Converted> narrowed_;
    // When one of the columns last took the place or the name of another.
    Version replaced_at_ = 0;

    Span<Oid> leaf_ids_;
    Vec<Leaf> leaves_;
    TupleTableSlot *mapped_ = nullptr;
};

} // namespace cdc::view
