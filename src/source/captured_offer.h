// The columns that a change table offers to one flow.
#pragma once

#include "model/offer.h"

namespace cdc::source {

Offer captured_offer(const SourceKind &kind, const Capture &capture, const Flow &flow);

} // namespace cdc::source
