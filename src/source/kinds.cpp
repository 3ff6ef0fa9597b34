#include "source/kinds.h"

#include "catalog/store.h"
#include "source/change_log.h"
#include "source/extract.h"
#include "source/feed.h"
#include "source/table.h"
#include "source/view_feed.h"
#include "source/view_table.h"
#include "source/watermark.h"

namespace cdc::source {

Vec<const Kind *> all_kinds()
{
    return {&table_kind, &feed_kind, &watermark_kind, &extract_kind};
}

const Kind *find_kind(const char *name)
{
    const Kind *const *found = all_kinds().find([&](const Kind *kind) { return pg_strcasecmp(kind->name, name) == 0; });
    return found != nullptr ? *found : nullptr;
}

const Kind &kind_of(const FlowOptions &flow)
{
    const Kind *kind = flow.is_stream() ? &change_log_kind : find_kind(flow.source_kind);
    if (kind == nullptr)
        catalog::fail_as_damaged("a capture or flow", psprintf("\"%s\" is no keyword", flow.source_kind));
    for (const Kind *on_view : {&view_table_kind, &view_feed_kind}) {
        if (flow.reads_view && !flow.is_stream() && same_text(on_view->name, kind->name))
            return *on_view;
    }
    return *kind;
}

Source &open_source(const Flow &flow)
{
    const Kind &kind = kind_of(flow.options);
    return *kind.open(kind, flow);
}

} // namespace cdc::source
