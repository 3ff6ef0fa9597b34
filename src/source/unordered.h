// Collects the events of a feed or a watermark, which come in any order and may truncate or be too late.
#pragma once

#include "source/event_sorter.h"
#include "source/sieve.h"

namespace cdc::source {

class UnorderedEvents {
public:
    UnorderedEvents(Reading &reading, const Input &input);

    // Counts the row as an event. A `fault` that the source has found makes it a bad row. Returns false if it was
    // erased.
    bool add(TupleTableSlot *row, int64 arrival, const char *fault = nullptr);
    // Instead of add, for a row that was rejected before. Returns why it is still bad, or null.
    const char *retry(TupleTableSlot *row, int64 arrival);
    // For a repair, which sees again the bad rows that were rejected before.
    void skip_bad_rows();
    int64 skipped() const { return skipped_; }
    void fold();

private:
    void take(Verdict verdict, int64 arrival);
    bool is_pruned(scd::Value instant) const;
    void touch_truncated_keys();

    Reading &reading_;
    const Layout &layout_;
    Sieve sieve_;
    EventSorter sorter_;
    bool rejecting_ = true;
    bool is_rereading_;
    int64 skipped_ = 0;
    bool has_truncate_ = false;
    scd::RowCopy truncate_;
};

} // namespace cdc::source
