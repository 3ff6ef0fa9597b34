// The troubles of every flow and capture that the caller may see. Reads no source or target, and waits for none.
#pragma once

#include "flow/trouble.h"

namespace cdc::operate {

// With a relation, only the troubles that go by its name.
void health(std::optional<Oid> relation, const Interval &max_lag, Callback<void(Oid, const flow::Trouble &)> report);

} // namespace cdc::operate
