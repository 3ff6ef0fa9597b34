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
    change_column(source, name, [&](const FlowColumn &column) {
        retyping.id = column.id;
        note_retyping(column.flow_id, retyping);
    });
}

void note_dropped_column(Oid source, const char *name)
{
    change_column(source, name, [&](FlowColumn &column) {
        column.state = ColumnState::Dropped;
        log_schema_change(column.flow_id, psprintf("dropped column %s", quote_identifier(name)));
    });
}

} // namespace cdc::catalog
