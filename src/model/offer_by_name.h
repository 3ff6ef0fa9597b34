// For a source with no capture to number its columns: they are matched with the flow's by name.
#pragma once

#include "model/offer.h"

namespace cdc {

// A column whose stored values can stay keeps its id, and is offered in the type that holds both old and new.
Offer offer_by_name(const SourceKind &kind, const Flow &flow);

} // namespace cdc
