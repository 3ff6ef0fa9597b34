#include "catalog/polled_columns.h"

#include "catalog/store.h"
#include "catalog/succession.h"

namespace cdc::catalog {
namespace {

void change_column(Oid source, const char *name, Callback<void(FlowColumn &)> change)
{
    for (const FlowOptions &flow : select<FlowOptions>("by_source", source)) {
        for (FlowColumn &column : select<FlowColumn>("pkey", flow.id)) {
            if (column.live() && same_text(column.source_name, name)) {
                change(column);
                save(column);
            }
        }
    }
}

} // namespace

void note_renamed_column(Oid source, const char *from, const char *to)
{
    change_column(source, from, [&](FlowColumn &column) {
        column.former_names = with_former_name(column.former_names, from);
        column.source_name = to;
    });
}

void note_retyped_column(Oid source, const char *name, Retyping retyping)
{
    for (const FlowOptions &flow : select<FlowOptions>("by_source", source)) {
        const Vec<FlowColumn> columns = select<FlowColumn>("pkey", flow.id);
        // A dropped key or sequence will stand in for its successor.
        const FlowColumn *column = columns.find(
            [&](const FlowColumn &other) { return !other.live() && other.is_essential() && other.has_had_name(name); });
        if (column == nullptr)
            column = columns.find(
                [&](const FlowColumn &other) { return other.live() && same_text(other.source_name, name); });
        if (column != nullptr) {
            retyping.id = column->id;
            note_retyping(flow.id, retyping);
        }
    }
}

void note_dropped_column(Oid source, const char *name)
{
    change_column(source, name, [&](FlowColumn &column) {
        column.state = ColumnState::Dropped;
        log_schema_change(column.flow_id, psprintf("dropped column %s", quote_identifier(name)));
    });
}

} // namespace cdc::catalog
