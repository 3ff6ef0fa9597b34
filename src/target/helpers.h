// The ledger, seen and staging tables that some flows need beside their target. These run as the flow's owner.
#pragma once

#include "model/layout.h"

namespace cdc::target {

void create_helper_tables(Flow &flow, const Offer &offer, bool staging);
// Fails if one that the flow needs was dropped. Takes no lock.
void require_helper_tables(const Flow &flow);
// What pruning by max_lateness needs.
void index_ledger_by_sequence(const Flow &flow);

} // namespace cdc::target
