#include "flow/view_links.h"

#include "catalog/store.h"
#include "flow/graph.h"
#include "flow/release.h"
#include "source/on_view.h"

namespace cdc::flow {

void follow_view_tables(Flow &flow, const source::Source &source)
{
    if (!flow.options.reads_view)
        return;
    const Vec<Oid> tables = source.view_tables();

    // First, because a table that replaces another may need the name of its change table.
    const Vec<Capture> captures = std::exchange(flow.captures, {});
    for (const FlowCapture &link : std::exchange(flow.links, {})) {
        const Capture *capture = captures.find([&](const Capture &other) { return other.id == link.capture_id; });
        if (capture != nullptr && tables.contains(capture->source)) {
            flow.captures.push(*capture);
            flow.links.push(link);
        } else {
            catalog::remove(link);
            release_capture(link.capture_id, flow.checkpoint().applied(), false);
        }
    }

    for (const Oid table : tables) {
        if (flow.captures.find([&](const Capture &capture) { return capture.source == table; }) != nullptr)
            continue;
        refuse_cycle(flow.target(), table);
        source::link_table(flow, source.kind(), table);
    }
}

} // namespace cdc::flow
