// A reject that a view could not compute keeps what the view read of its tables, under the names that they had then.
#pragma once

#include "catalog/records.h"

namespace cdc::view {

// Such as {"_source": {"public.inbox": {"message": …}}}. A table that the view has twice is numbered the second time.
inline constexpr const char *origins_key = "_source";

// Today's name of the capture's table, and then those that it is known to have had.
Vec<const char *> origin_names(const Capture &capture);
// Whether a key among the origins is one of these names, with or without a number.
bool is_origin_named(const char *key, Span<const char *> names);
// That table's row in a reject, or null. A name does not count if another of `all` the view's captures has had it too.
const JsonbValue *origin_in(const JsonbValue &reject, const Capture &capture, Span<Capture> all);

} // namespace cdc::view
