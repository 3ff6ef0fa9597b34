// Erases from a flow's rejects and error texts. It runs as the flow's owner.
#pragma once

#include "erasure/identity.h"

namespace cdc::erasure {

// A table of the flow's view, and the subject in that table's names. A row that the view could not compute has only
// those columns.
struct BaseTable {
    Capture capture;
    Subject subject;
};

void collect_keys_of_rejects(const Flow &flow, const Subject &subject, Identity &identity);

struct SweptRejects {
    int64 rows = 0;
    bool has_match = false;
};
// Adds to each of `wanted` the values that the matching rejects have in its columns.
SweptRejects sweep_rejects(const Flow &flow, const Subject &subject, Span<BaseTable> bases, Span<Criterion> wanted);

// Nothing tells whose values a message quotes, so all of them go. Returns how many.
int64 erase_error_texts(Flow &flow);

} // namespace cdc::erasure
