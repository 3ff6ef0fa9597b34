#include "target/essentials.h"

#include "catalog/condition_text.h"
#include "pg/error.h"

namespace cdc::target {
namespace {

// One that the flow cannot do without, and that the source no longer offers.
const FlowColumn *lost_essential_column(const Flow &flow, const Offer &offer)
{
    const Vec<ColumnId> tested = catalog::condition_columns(flow.options);
    return flow.columns.find([&](const FlowColumn &column) {
        return column.is_essential() ? offer.find(column.id)->state != ColumnState::Live
                                     : tested.contains(column.id) && offer.live_heir_of(column.id) == nullptr;
    });
}

const FlowColumn *misordered_column(const Flow &flow, const Offer &offer)
{
    return flow.columns.find([&](const FlowColumn &column) {
        const Offered &offered = *offer.find(column.id);
        return column.is_misordered && offered.state == ColumnState::Live &&
               pg::interchangeable(offered.type.oid, TEXTOID);
    });
}

} // namespace

bool has_essential_columns(const Flow &flow, const Offer &offer)
{
    return lost_essential_column(flow, offer) == nullptr && misordered_column(flow, offer) == nullptr;
}

void require_essential_columns(const Flow &flow, const Offer &offer)
{
    if (const FlowColumn *misordered = misordered_column(flow, offer))
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("flow %s has stopped: as text, the values of column \"%s\" do not keep their order", flow.name(),
                      misordered->source_name),
             "Give the source's column a type that sorts as its old one did.");
    const FlowColumn *column = lost_essential_column(flow, offer);
    if (column == nullptr)
        return;
    const char *role = column->key_position                     ? "key"
                       : column->sequence_position              ? "sequence_by"
                       : column->order_position                 ? "order_by"
                       : column->id == flow.options.update_list ? "columns_to_update"
                                                                : nullptr;
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
         psprintf("flow %s has stopped: its %s column \"%s\" was dropped", flow.name(),
                  role != nullptr ? role : "condition", column->source_name),
         role != nullptr
             ? "It goes on when another column has that name. Or call cdc_scd.drop_flow(), which keeps the target and "
               "says where the waiting changes are."
             : "It goes on when another column has that name. Or give it a new condition with cdc_scd.alter_flow().");
}

} // namespace cdc::target
