// The named conditions that each upsert must meet.
#pragma once

#include "model/condition.h"

namespace cdc::source {

class Expectations {
public:
    // `position_of` says where a column lies in the rows.
    Expectations(const Flow &flow, const Offer &offer, Callback<int(ColumnId)> position_of);

    // A reason that names all those which the row fails, or null. One that raises a data exception is not met.
    const char *find_unmet(TupleTableSlot *row, Version version) const
    {
        return conditions_.empty() || are_all_met(row, version) ? nullptr : describe_unmet(row, version);
    }

private:
    bool are_all_met(TupleTableSlot *row, Version version) const;
    const char *describe_unmet(TupleTableSlot *row, Version version) const;

    Span<const char *> names_;
    Vec<const Condition *> conditions_;
    bool can_fail_ = false;
};

} // namespace cdc::source
