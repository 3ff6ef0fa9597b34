// The steps that create_flow and create_stream share.
#pragma once

#include "flow/batch.h"
#include "pg/names.h"

namespace cdc::flow {

class Creation {
public:
    // The flow has only its plain options. This locks the source, and gives the flow a record of each offered column.
    Creation(Flow &flow, const char *target, Oid source, bool adopts = false);

    const Offer &offer() const { return offer_; }

    // Once the columns have their parts: makes the flow's tables and stores it. Returns the target.
    Oid finish(bool staging, std::optional<source::Limit> first_load);

private:
    void claim_existing_target(Oid source);
    void as_owner(Action body) const;

    Flow &flow_;
    source::Source &source_;
    pg::TableName name_;
    bool adopts_;
    Oid owner_ = GetUserId();
    Offer offer_;
};

// Whether the relation is a view whose tables' captures the flow would read.
bool would_read_view(const FlowOptions &flow, Oid relation);
// Gives a flow that has no columns a record of each one offered.
void take_first_offer(Flow &flow, const Offer &offer);

} // namespace cdc::flow
