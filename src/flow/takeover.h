// Where a column has taken another's place, current rows get its values. Where it is a key or a sequence, they are made
// to match the source.
#pragma once

#include "flow/batch.h"

namespace cdc::flow {

// Before the first pass.
void vet_replaced_sequence(Flow &flow, source::Source &source, const Offer &offer, Batch &batch);
// Between passes, for the columns whose time has come.
void fill_successors(Flow &flow, source::Source &source, const Offer &offer, Batch &batch);
// After the last pass: for a replaced key or sequence, and after a reset or a change of source.
void match_source(Flow &flow, source::Source &source, const Offer &offer, Batch &batch);

} // namespace cdc::flow
