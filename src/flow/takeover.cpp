#include "flow/takeover.h"

#include "target/renames.h"

namespace cdc::flow {
namespace {

Vec<FlowColumn *> due_columns(const Flow &flow, const source::Source &source, bool replaced)
{
    Vec<FlowColumn *> due;
    for (FlowColumn &column : flow.columns) {
        if (column.takes_over_at && column.was_replaced() == replaced && source.has_reached(*column.takes_over_at))
            due.push(&column);
    }
    return due;
}

} // namespace

void vet_replaced_sequence(Flow &flow, source::Source &source, const Offer &offer, Batch &batch)
{
    const auto is_replaced = [](const FlowColumn &column) {
        return column.sequence_position == 0 && column.was_replaced();
    };
    // The times of a new source catch up by themselves.
    const bool may_restart = flow.progress.owed == Owed::Matching && !offer.kind->is(SourceKind::InOrder) &&
                             !pg::is_date_or_time(offer.instant_type(flow).oid);
    if ((flow.columns.find(is_replaced) == nullptr && !may_restart) || !source.begin_fill())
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
    if (due.find([](const FlowColumn *column) { return column->overwrites; }) != nullptr)
        batch.conform_rows(offer);
}

void match_source(Flow &flow, source::Source &source, const Offer &offer, Batch &batch)
{
    const Vec<FlowColumn *> due = due_columns(flow, source, true);
    const bool rereads = flow.must_reread() && source.has_reached(flow.checkpoint().applied());
    if (std::optional<Pass> pass = due.empty() && !rereads ? std::nullopt : source.begin_repair()) {
        // A watermark's source may have archived its old rows.
        pass->spares_keys = offer.kind->is(SourceKind::OrderBy) && flow.progress.owed != Owed::Matching &&
                            due.find([](const FlowColumn *column) { return column->key_position; }) == nullptr;
        batch.make_pass(offer, *pass, [&](Pipeline &pipeline) { return source.repair(pipeline.reading); });
    }
    for (FlowColumn *column : due)
        target::finish_takeover(flow, *column);
    if (rereads)
        flow.progress.owed = Owed::Nothing;
}

} // namespace cdc::flow
