#include "catalog/succession.h"

#include "catalog/store.h"
#include "pg/ddl.h"

namespace cdc::catalog {

Span<const char *> with_former_name(Span<const char *> names, const char *name)
{
    Vec<const char *> all;
    for (const char *earlier : names) {
        if (!same_text(earlier, name))
            all.push(earlier);
    }
    if (!pg::is_passing_name(name))
        all.push(name);
    return all;
}

const CaptureColumn *successor_of(Span<CaptureColumn> columns, const CaptureColumn &column)
{
    return columns.find([&](const CaptureColumn &other) {
        return column.successor ? other.id == column.successor : other.predecessor == column.id;
    });
}

const CaptureColumn *heir_of(Span<CaptureColumn> columns, ColumnId id)
{
    const CaptureColumn *heir = columns.find([&](const CaptureColumn &column) { return column.id == id; });
    // A damaged catalog may have a cycle.
    for (int i = 0; heir != nullptr && i < columns.size() && successor_of(columns, *heir) != nullptr; i++)
        heir = successor_of(columns, *heir);
    return heir;
}

std::optional<ColumnId> essential_id_of(const FlowOptions &flow, const CaptureColumn &column)
{
    const Vec<CaptureColumn> captured = select<CaptureColumn>("pkey", column.capture_id);
    for (const FlowColumn &own : select<FlowColumn>("pkey", flow.id)) {
        const CaptureColumn *heir = own.is_essential() && !flow.reads_view ? heir_of(captured, own.id) : nullptr;
        if (heir != nullptr && heir->id == column.id)
            return own.id;
    }
    return std::nullopt;
}

bool is_essential_to_a_flow(const CaptureColumn &column)
{
    return flows_reading(column.capture_id).find([&](const FlowOptions &flow) {
        return essential_id_of(flow, column);
    }) != nullptr;
}

void note_retyping(int32 flow_id, Retyping retyping)
{
    retyping.flow_id = flow_id;
    // Such a type may be dropped before the flow follows.
    if (pg::is_user_defined(retyping.type))
        retyping.type = InvalidOid;
    save(retyping);
}

} // namespace cdc::catalog
