// From a table's changes to its events: one for each key and transaction.
#pragma once

#include "capture/change_table.h"
#include "capture/survivors.h"
#include "source/event_sorter.h"
#include "source/sieve.h"

namespace cdc::source {

// Sorts one row for each change. A preimage is sorted only as its place in the change table: it is read again in the
// rare case that a transaction changed its key twice.
//
// If keys were repeated, removing a row need not end its key. So each key's rows are then followed through the
// whole batch, from their number at its start. While it has several, it keeps its state.
class TransactionEvents final : public scd::KeyEvents {
public:
    // It advances the clock of `reached`.
    TransactionEvents(Reading &reading, Checkpoint &reached, bool keys_repeat);

    // Only if keys repeat, and before any change.
    void add_original(scd::Row key) { put({scd::Operation::Touch, key, {}, std::nullopt}, nullptr, nullptr); }
    void add(capture::Change change);
    void fold();
    const scd::Event *next() override;

private:
    void put(const scd::Event &event, const ItemPointerData *removed, const ItemPointerData *bad);
    void put_removal(scd::Row key, const ItemPointerData &place);
    bool is_cause(const scd::Event &change);
    TupleTableSlot *fetch(Datum place);
    bool take_transaction(TimestampTz time);

    Reading &reading_;
    const Layout &layout_;
    Checkpoint &reached_;
    bool keys_repeat_;
    Sieve sieve_;
    EventSorter sorter_;
    int time_column_;
    int removed_column_;
    int bad_column_;
    TupleTableSlot *scratch_;
    capture::Survivors survivors_;
    // The rows that the key had at the start of the batch, and still has. Only counted if keys repeat.
    int64 originals_ = 0;

    Version version_ = 0;
    TimestampTz time_ = 0;
    int64 arrival_ = 0;
    scd::RowCopy old_key_;
    std::optional<ItemPointerData> preimage_;

    Relation change_table_;
    TupleTableSlot *fetched_;
    // Of the transaction's last change to the key that made a difference.
    scd::Cause cause_;
    scd::Event event_;
};

} // namespace cdc::source
