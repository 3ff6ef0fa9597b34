// What a source works with during one pass.
#pragma once

#include "catalog/counter.h"
#include "model/rejects.h"
#include "model/sink.h"
#include "source/newest.h"

namespace cdc::source {

struct Reading {
    const Layout &layout;
    Snapshot snapshot;
    Sink &sink;
    Rejects &rejects;
    catalog::BatchId &batch_id;

    Newest newest{layout};
    // With none, nothing is written.
    int64 events = 0;
    // How many captured changes it has read, as count_pending counts them. Otherwise that is `events`.
    std::optional<int64> consumed{};
    // Whether the source stopped at batch_size.
    bool more = false;
};

} // namespace cdc::source
