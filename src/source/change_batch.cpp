#include "source/change_batch.h"

namespace cdc::source {

using capture::Change;
using capture::ChangeType;

bool is_event(const Flow &flow, Change change)
{
    return flow.options.source_kind == SourceKind::Feed ? change.adds() : change.type() != ChangeType::Preimage;
}

void set_version(Progress &progress, Version version)
{
    progress.checkpoint.version = std::max(version, progress.checkpoint.version.value_or(0));
    progress.checkpoint.text = psprintf(INT64_FORMAT, *progress.checkpoint.version);
}

bool scan_batch(const Flow &flow, Progress &progress, Version horizon, std::optional<int64> batch_size,
                Snapshot snapshot, Callback<void(Change)> visit)
{
    Version last = progress.checkpoint.version.value_or(0);
    int64 events = 0;
    bool more = false;
    capture::scan_changes(flow.change_table(), {last, horizon}, snapshot, [&](Change change) {
        more = batch_size && events >= *batch_size && change.version() != last;
        if (more)
            return false;
        last = change.version();
        events += batch_size && is_event(flow, change) ? 1 : 0;
        visit(change);
        return true;
    });
    set_version(progress, more ? last : horizon);
    return more;
}

int64 count_pending_changes(const Flow &flow, Snapshot snapshot)
{
    int64 events = 0;
    capture::scan_changes(flow.change_table(), {flow.progress.checkpoint.version.value_or(0)}, snapshot,
                          [&](Change change) {
                              events += is_event(flow, change) ? 1 : 0;
                              return true;
                          });
    return events;
}

} // namespace cdc::source
