// What a flow must remember of an erasure, so that no old event undoes it. It runs as the flow's owner.
#pragma once

#include "erasure/identity.h"
#include "source/reading.h"
#include "target/erased.h"

namespace cdc::erasure {

class Reminder {
public:
    // For a flow that can get old events.
    explicit Reminder(const Layout &layout);

    // For sweep_rejects. A reject has not moved its key's latest sequence, but is from before the erasure too.
    Span<Criterion> wanted_of_rejects() const { return wanted_; }
    // While the flow's tables still have the keys.
    void write(Flow &flow, source::Reading &reading, const Subject &subject, const Identity &identity,
               bool has_rejects) const;

private:
    // Both begin with the key. A reject may lack all of its sequence but the first column.
    enum Wanted : int { instants, sequences };

    target::OldEvents old_events_of(const Layout &layout, Span<Datum> key, scd::Row applied) const;

    Vec<Criterion> wanted_;
    // A reject beyond it is taken for a mistake, which must not keep the key's new events out.
    std::optional<Datum> present_;
};

} // namespace cdc::erasure
