// The engine trusts a flow's records to agree with each other. Edited by hand, they must give an error and not a crash.
#pragma once

#include "model/offer.h"

namespace cdc {

void require_whole(const Flow &flow, const Offer &offer);
// For a call that does not read the source, which may be gone.
void require_whole(const Flow &flow, const SourceKind &kind);

} // namespace cdc
