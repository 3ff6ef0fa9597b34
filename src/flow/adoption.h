// A flow whose target has rows that it did not make: they were there when it was created, or were imported since. These
// run as the flow's owner, under its lock.
#pragma once

#include "model/offer.h"

namespace cdc::flow {

// For a new flow: has the ledger tell what the target's rows stand for. It `inspects` them, unless the first load will.
void adopt_rows(Flow &flow, const Offer &offer, bool inspects);

// Once such rows are in the target: makes sure that what the flow does next comes after them.
void carry_on_from_rows(Flow &flow, const Offer &offer);

// After each batch's passes. Only the first load after adopting has anything to do.
void finish_adoption(Flow &flow, const Offer &offer);

} // namespace cdc::flow
