// The last step of an erasure: the change tables, once every flow has had their changes.
#pragma once

#include "erasure/reach.h"
#include "erasure/readers.h"

namespace cdc::erasure {

class ChangeTables {
public:
    // Before the relation is read.
    ChangeTables(Oid relation, const Reach &reach, Tally &tally);

    void sweep(const ChangeSweep &changes);
    // It does nothing unless the relation is a view that flows read through its tables.
    void sweep_behind_view(const Subject &subject);

private:
    struct Outcome {
        bool has_swept = false;
        // One that has matching or replaced columns was not swept.
        bool has_missed = false;
    };

    bool is_first(const Capture &capture) const;
    Version last_erasable(const Capture &capture) const;
    bool try_to_sweep(const Capture &capture, const Subject &subject);
    void sweep_behind(Oid view, const Subject &subject, bool is_filtered, Outcome &outcome);

    Oid relation_;
    const Reach &reach_;
    Tally &tally_;
    // The relation is checked after this version is final, so no earlier change can still be news of a matching row.
    Version checked_;
};

} // namespace cdc::erasure
