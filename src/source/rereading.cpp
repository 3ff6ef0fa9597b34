#include "source/rereading.h"

#include "model/lateness.h"

namespace cdc::source {

Rereading::Rereading(const Layout &layout, Sink &sink)
    : layout_(layout), sink_(sink), is_new_source_(layout.flow.progress.owed == Owed::Matching),
      is_feed_(layout.offer.kind->is(SourceKind::Captured)), known_from_(known_from(layout)),
      history_from_(is_new_source_ ? std::nullopt : layout.rules.history_from),
      latest_(layout.rules.instant(layout.cells))
{
}

scd::KeyEvents &Rereading::at(scd::Row key, scd::KeyEvents &events)
{
    events_ = &events;
    const std::optional<scd::Value> latest = sink_.latest_instant(key);
    is_known_ = latest.has_value();
    if (latest)
        latest_.assign(*latest);
    return *this;
}

const scd::Event *Rereading::next()
{
    for (const scd::Event *event; (event = events_->next()) != nullptr; layout_.cells.allow_cancel()) {
        if (event->operation == scd::Operation::Touch)
            return event;
        const scd::Value instant = event->sequence.values[0];
        // No event is too late for a key of which the flow has nothing, unless its versions may have expired.
        if (!is_known_ && !(history_from_ && layout_.compare_instants(instant, *history_from_) < 0))
            return event;
        const int order = is_known_ ? layout_.compare_instants(instant, latest_.first()) : 1;
        // Such a row of a new source must not rewrite the past. If it differs, a correction follows.
        if (is_new_source_ && !is_feed_ && order <= 0)
            continue;
        if (known_from_ && layout_.compare_instants(instant, *known_from_) < 0) {
            passed_over_++;
            continue;
        }
        // A feed's rows do not tell which of two that tie came later. A new one still decides what is current.
        event_ = *event;
        event_.yields = is_feed_ && (!is_new_source_ || order < 0);
        return &event_;
    }
    return nullptr;
}

} // namespace cdc::source
