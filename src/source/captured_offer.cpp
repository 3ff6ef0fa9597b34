#include "source/captured_offer.h"

#include "capture/change_table.h"
#include "catalog/store.h"
#include "catalog/succession.h"

namespace cdc::source {
namespace {

Offered offered_as(const Capture &capture, Span<CaptureColumn> columns, const CaptureColumn &column)
{
    Offered offered{
        column.id, column.state == ColumnState::Excluded ? ColumnState::Dropped : column.state, column.source_name, {}};
    offered.initial_value = column.initial_value;
    offered.former_names = column.former_names;
    offered.named_at = column.named_at;
    offered.reuses_name = column.predecessor.has_value();
    if (const CaptureColumn *successor = column.in_source() ? nullptr : catalog::successor_of(columns, column)) {
        offered.successor = successor->id;
        // An earlier release did not record which of the two it was.
        offered.succeeded_at = column.successor ? column.succeeded_at : column.lost_after.value_or(0);
    }
    if (const std::optional<pg::Column> stored = pg::find_column(capture.change_table, column.stored_name)) {
        offered.type = stored->type;
        offered.position = stored->position();
        offered.lost_after = column.filled_from != nullptr ? PG_INT64_MAX : column.lost_after.value_or(0);
    } else if (column.state == ColumnState::Live) {
        offered.position = capture::position_of(capture, column);
    }
    return offered;
}

// Has it stand in for the whole line of its successors, if that ends in a live column which has no such role.
void keep_alive(Offer &offer, const FlowColumn &essential, const Flow &flow)
{
    const auto find = [&](ColumnId id) {
        return offer.columns.find([&](const Offered &other) { return other.id == id; });
    };
    const Offered *heir = offer.live_heir_of(essential.id);
    if (heir == nullptr || heir->id == essential.id ||
        (flow.column(heir->id) != nullptr && flow.column(heir->id)->is_essential()))
        return;

    Offered &offered = *find(essential.id);
    Vec<Origin> earlier;
    Version replaced_at = 0;
    while (offered.successor) {
        if (offered.position >= 0)
            earlier.push({offered.type, offered.position, offered.lost_after});
        replaced_at = offered.succeeded_at.value_or(offered.lost_after);
        stand_in_for(offered, *find(*offered.successor), flow);
    }
    offered.earlier = earlier;
    if (replaced_at > flow.checkpoint().applied())
        offered.replaced_at = replaced_at;
}

} // namespace

Offer captured_offer(const SourceKind &kind, const Capture &capture, const Flow &flow)
{
    Offer offer = begin_offer(kind, capture.change_table, flow);
    const Vec<CaptureColumn> columns = catalog::select<CaptureColumn>("pkey", capture.id);
    for (const CaptureColumn &column : columns)
        offer.columns.push(offered_as(capture, columns, column));
    for (const FlowColumn &column : flow.columns) {
        if (column.is_essential())
            keep_alive(offer, column, flow);
    }
    return offer;
}

} // namespace cdc::source
