// Gives a history made elsewhere to a type 2 target, as the periods before each key's first.
#pragma once

#include "history/format.h"
#include "model/sink.h"

namespace cdc::history {

struct Outcome {
    int64 rows = 0;
    bool changes_target = false;
};

// As the flow's owner, under a snapshot. `lacking_at` is as for scd::Prepender. Before any period is given,
// `reserve_numbers` gets the greatest surrogate key that the history brings, if any. Fails, showing the rows, if the
// history is ambiguous.
Outcome read_into(Sink &sink, const Layout &layout, const Request &request, std::optional<Datum> lacking_at,
                  Callback<void(int64)> reserve_numbers);

} // namespace cdc::history
