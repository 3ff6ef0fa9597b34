#include "flow/served.h"

#include "catalog/condition_text.h"
#include "catalog/store.h"
#include "catalog/succession.h"
#include "source/captured.h"
#include "source/kinds.h"
#include "source/on_view.h"

namespace cdc::flow {

void require_flows_served(const Capture &capture, const capture::Recording &recording)
{
    const Vec<CaptureColumn> captured = catalog::select<CaptureColumn>("pkey", capture.id);
    for (const FlowOptions &flow : catalog::flows_reading(capture.id)) {
        const auto refuse = [&](const char *what, const char *how = "Keep that in the capture") {
            fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                 psprintf("flow %s needs %s of %s", pg::qualified_name(flow.target), what,
                          pg::qualified_name(capture.source)),
                 psprintf("%s, or drop the flow first.", how));
        };
        if (!recording.deletes && source::needs_deletes(source::kind_of(flow), flow))
            refuse("the deletes");
        if (!recording.context && flow.context)
            refuse("the context", "Give context => true");
        if (flow.reads_view) {
            for (const char *name : source::columns_read_by_view(flow, source::kind_of(flow), capture.source)) {
                if (!has_name(recording.columns, name))
                    refuse(psprintf("column \"%s\"", name));
            }
            continue;
        }
        for (const FlowColumn &column : catalog::select<FlowColumn>("pkey", flow.id)) {
            const CaptureColumn *origin = catalog::heir_of(captured, column.id);
            const bool left_out = origin != nullptr && origin->state == ColumnState::Live &&
                                  pg::find_column(capture.source, origin->source_name) &&
                                  !has_name(recording.columns, origin->source_name);
            if (left_out &&
                (column.held() || column.sequence_position || catalog::condition_columns(flow).contains(column.id)))
                refuse(psprintf("column \"%s\"", origin->source_name));
        }
    }
}

} // namespace cdc::flow
