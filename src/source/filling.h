// Gives the target's current rows the values of columns that have taken over from others, and changes nothing else.
#pragma once

#include "source/event_sorter.h"
#include "source/sieve.h"

namespace cdc::source {

class Filling {
public:
    // For the columns whose time has come by this version. Of a key's rows, the first counts if they are a table's
    // changes, and otherwise the latest by sequence.
    Filling(Reading &reading, const Input &input, Version version);

    // Passes over a bad row, and one that is later than all that the flow has applied.
    void add(TupleTableSlot *row);
    void finish();

private:
    bool choose_values();
    void take_upsert(const scd::Event &event, bool inherits);

    Reading &reading_;
    const Layout &layout_;
    bool in_order_;
    Sieve sieve_;
    EventSorter sorter_;
    Vec<bool> due_;
    // For each of those, the sequence of the last event that set it. Null if events come in order.
    Vec<scd::RowCopy *> setters_;
    std::optional<Datum> newest_;
    int64 arrival_ = 0;
    scd::RowCopy values_;
    scd::RowCopy sequence_;
};

} // namespace cdc::source
