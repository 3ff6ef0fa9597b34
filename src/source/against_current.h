// When a feed or watermark is read whole into a history that exists, events from before a key's current version must
// not rewrite that history for nothing.
#pragma once

#include "model/sink.h"
#include "source/event_sorter.h"

namespace cdc::source {

class AgainstCurrent final : public scd::KeyEvents {
public:
    AgainstCurrent(const Layout &layout, Sink &sink, EventSorter &events);

    static bool is_needed(const Layout &layout);

    // Keys come in order.
    scd::KeyEvents &at(scd::Row key);
    const scd::Event *next() override;
    void close();

private:
    bool only_repeats_current();

    const Layout &layout_;
    EventSorter &events_;
    LiveRows *rows_;
    const scd::TargetRow *row_;
    bool is_live_ = false;
    bool is_first_ = true;
    bool *nulls_;
    scd::RowCopy values_;
    scd::RowCopy sequence_;
    scd::Event event_;
};

} // namespace cdc::source
