// Erases one subject from all that reads one relation directly: its change table, and its flows.
#pragma once

#include "erasure/reached_flow.h"

namespace cdc::erasure {

// A change table is swept last, when the flows on views have had its changes too.
struct ChangeSweep {
    Capture capture;
    Subject subject;
    const Identity *identity;
};

struct Readers {
    // It may have been dropped.
    Oid source;
    std::optional<Capture> capture;
    // With nothing pending. One that reads a view through its tables comes alone.
    Span<ReachedFlow *> flows;
    Span<BaseTable> bases;
    // Whether the erasure starts here, so that the source itself must be rid of the subject already.
    bool is_first;
};

// Returns the subject with the source's primary keys, for the views that read it.
Subject erase_from(const Readers &readers, const Subject &subject, Vec<ChangeSweep> &change_sweeps, Tally &tally);

} // namespace cdc::erasure
