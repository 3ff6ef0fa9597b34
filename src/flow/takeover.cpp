#include "flow/takeover.h"

#include "target/follow.h"

namespace cdc::flow {
namespace {

Vec<FlowColumn *> due_columns(const Flow &flow, const source::Source &source, bool essential)
{
    Vec<FlowColumn *> due;
    for (FlowColumn &column : flow.columns) {
        if (column.takes_over_at && column.is_essential() == essential && source.has_reached(*column.takes_over_at))
            due.push(&column);
    }
    return due;
}

} // namespace

void vet_replaced_sequence(Flow &flow, source::Source &source, const Offer &offer, Batch &batch)
{
    const auto is_replaced = [](const FlowColumn &column) {
        return column.sequence_position == 0 && column.takes_over_at;
    };
    if (flow.columns.find(is_replaced) == nullptr || !source.begin_fill())
        return;
    batch.make_pass(offer, {}, [&](Pipeline &pipeline) {
        source.vet_sequence(pipeline.reading);
        return flow.checkpoint();
    });
}

void fill_successors(Flow &flow, source::Source &source, const Offer &offer, Batch &batch)
{
    const Vec<FlowColumn *> due = due_columns(flow, source, false);
    if (!due.empty() && source.begin_fill()) {
        batch.make_pass(offer, {}, [&](Pipeline &pipeline) {
            source.fill(pipeline.reading);
            return flow.checkpoint();
        });
    }
    for (FlowColumn *column : due)
        target::finish_takeover(flow, *column);
}

void match_source(Flow &flow, source::Source &source, const Offer &offer, Batch &batch)
{
    const Vec<FlowColumn *> due = due_columns(flow, source, true);
    const bool rereads = flow.must_reread() && source.has_reached(flow.checkpoint().applied());
    if (std::optional<Pass> pass = due.empty() && !rereads ? std::nullopt : source.begin_repair()) {
        const bool is_new_source = flow.progress.owed == Owed::Matching;
        // A watermark's source may have archived its old rows.
        pass->spares_keys = offer.kind->is(SourceKind::OrderBy) && !is_new_source &&
                            due.find([](const FlowColumn *column) { return column->key_position; }) == nullptr;
        pass->keeps_ties = !pass->corrects && due.empty() && !is_new_source;
        batch.make_pass(offer, *pass, [&](Pipeline &pipeline) { return source.repair(pipeline.reading); });
    }
    for (FlowColumn *column : due)
        target::finish_takeover(flow, *column);
    if (rereads)
        flow.progress.owed = Owed::Nothing;
}

} // namespace cdc::flow
