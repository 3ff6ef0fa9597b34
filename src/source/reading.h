// What every reader works with during one batch.
#pragma once

#include "source/newest.h"
#include "source/rejects.h"
#include "target/dimension.h"

namespace cdc::source {

struct Reading {
    Reading(Flow &flow, const Layout &layout, Snapshot snapshot, bool target_is_new, std::optional<int64> batch_size,
            catalog::BatchId *id = nullptr)
        : progress(flow.progress), layout(layout), snapshot(snapshot), batch_size(batch_size),
          dimension(layout, target_is_new ? nullptr : snapshot, id != nullptr ? *id : *make<catalog::BatchId>()),
          rejects(flow), newest(layout, dimension.cells())
    {
    }

    void fold(scd::Row key, scd::KeyEvents &key_events)
    {
        dimension.fold(key, key_events,
                       [&](const scd::Event &event, const char *reason) { rejects.add(layout, event, reason); });
    }

    // Readers advance the checkpoint here.
    Progress &progress;
    const Layout &layout;
    Snapshot snapshot;
    std::optional<int64> batch_size;
    target::Dimension dimension;
    Rejects rejects;
    Newest newest;

    int64 events = 0;
    bool more = false;
};

} // namespace cdc::source
