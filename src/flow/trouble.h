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

// For a flow whose capture has missed changes.
const char *repair_hint(const Flow &flow);
// Whether rows of its captured source went unseen, or are going so, in a way that stops the flow.
bool is_broken(const Flow &flow);
// These fail if the flow has stopped. Its capture must have seen every row of the source.
void require_unbroken(const Flow &flow);
// Its tables are read through their own indexes, which do not cover the rows of inheritance children.
void require_no_children(const Flow &flow);

} // namespace cdc::flow
