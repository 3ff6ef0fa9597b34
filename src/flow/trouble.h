// What is wrong with a flow, as far as the catalogs tell. Applies, verify and health share these, and none takes a lock
// on a source or target.
#pragma once

#include "model/flow.h"

namespace cdc::flow {

struct Trouble {
    const char *problem;
    const char *detail;
    const char *hint;
};

// "source gone" or "source replaced".
std::optional<Trouble> source_trouble(const Flow &flow);

// Those that let a batch go on.
void warn_of_troubles(const Flow &flow);
// For a flow whose capture has missed changes.
const char *repair_hint(const Flow &flow, const Capture &capture);

// Whether rows of the capture's source went unseen, or are going so, in a way that stops the flow.
bool is_broken(const Flow &flow, const Capture &capture);
// A flow's tables are read through their own indexes, which do not cover the rows of inheritance children.
void require_no_children(const Flow &flow);
// Fails if the flow has such children, or a capture that is broken.
void require_not_stopped(const Flow &flow);

// Fails as the next apply would.
void require_able_to_go_on(const Flow &flow);

// Under the flow's lock: lets it go on without the rows that went unseen. Returns whether there were any.
bool accept_gaps(Flow &flow);
// Whether the capture's triggers have been off since the flow began to read it, or was last repaired.
bool has_miss(const Flow &flow, const Capture &capture);
// Under the flow's lock, and before it reads its source again, so that triggers which go off from now on still
// count. Returns whether any had been off.
bool accept_misses(Flow &flow);

} // namespace cdc::flow
