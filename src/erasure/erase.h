// erase: removes some keys, or replaces some of their values, in every table that is filled from a relation.
#pragma once

#include "erasure/tally.h"

namespace cdc::erasure {

Tally erase(Oid relation, Datum match, std::optional<Datum> replace_with);

} // namespace cdc::erasure
