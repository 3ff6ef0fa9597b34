#include "flow/batch.h"

#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/adoption.h"
#include "flow/isolation.h"
#include "flow/locks.h"
#include "flow/takeover.h"
#include "flow/trouble.h"
#include "flow/view_links.h"
#include "model/condition.h"
#include "source/kinds.h"
#include "target/essentials.h"
#include "target/follow.h"
#include "target/renames.h"
#include "target/tables.h"

namespace cdc::flow {
namespace {

void require_request_to_fit(const Flow &flow, const SourceKind &kind, const BatchRequest &request)
{
    require_writable();
    if (request.limit.extracted_at && !kind.is(SourceKind::Whole))
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("snapshot_at does not fit flow %s, whose source_kind is '%s'", flow.name(), kind.name),
             "Leave it out.");
    if (kind.is(SourceKind::Captured))
        require_read_committed(psprintf("apply flow %s", flow.name()));
}

// Current rows can only be compared with the source when nothing is pending.
source::Limit limit_for(const Flow &flow, const BatchRequest &request)
{
    source::Limit limit = request.limit;
    if (flow.has_takeover() || flow.progress.owed != Owed::Nothing)
        limit.batch_size.reset();
    return limit;
}

} // namespace

BatchResult apply_batch(Flow &flow, const BatchRequest &request)
{
    source::Source &source = source::open_source(flow);
    require_request_to_fit(flow, source.kind(), request);

    Batch batch(flow, request.target_is_new);
    as_flow(flow, [&] {
        // Its changes are kept until the view is back.
        if (flow.options.reads_view && flow.is_cut_off()) {
            warn_of_troubles(flow);
            return;
        }
        const Offer offer = catch_up(flow);
        catalog::note_source_owner(flow.options);
        follow_view_tables(flow, source);
        require_not_stopped(flow);
        if (!request.is_last)
            warn_of_troubles(flow);

        const bool had_rows = flow.progress.owed != Owed::Nothing;
        source.begin_batch(offer, limit_for(flow, request));
        vet_replaced_sequence(flow, source, offer, batch);
        fill_successors(flow, source, offer, batch);
        while (std::optional<Pass> pass = source.next_pass(offer)) {
            pass->inspects = request.inspects;
            batch.make_pass(offer, *pass, [&](Pipeline &pipeline) { return source.read(pipeline.reading); });
            fill_successors(flow, source, offer, batch);
        }
        match_source(flow, source, offer, batch);
        // Not before now, so that still older history could be imported.
        if (!flow.progress.loaded && had_rows)
            batch.conform_rows(offer);
        finish_adoption(flow, offer);
        batch.finish();
    });
    return batch.result();
}

Offer catch_up(Flow &flow)
{
    const source::Source &source = source::open_source(flow);
    Offer offer = source.offer();
    if (!target::must_follow(flow, offer))
        return offer;

    target::require_essential_columns(flow, offer);
    require_conditions_to_fit(flow, offer);
    if (target::alters_tables(flow, offer)) {
        lock_target_exclusively(flow);
        offer = source.offer();
    }
    target::follow_schema(flow, offer);
    return source.offer();
}

Batch::Batch(Flow &flow, bool target_is_new)
    : flow_(flow), target_is_new_(target_is_new), first_definition_(flow.checkpoint().definition),
      first_owed_(flow.progress.owed)
{
    audit_.flow_id = flow.options.id;
    audit_.started_at = GetCurrentTimestamp();
    audit_.checkpoint_from = flow.progress.loaded ? flow.checkpoint().text : nullptr;
}

void Batch::make_pass(const Offer &offer, Pass pass, Callback<Checkpoint(Pipeline &)> read)
{
    with_flow_snapshot(flow_, [&](Snapshot snapshot) {
        Pipeline pipeline(flow_, offer, pass, snapshot, id_, std::exchange(target_is_new_, false));
        const Checkpoint reached = read(pipeline);
        Assert(reached.applied() >= flow_.checkpoint().applied());

        flow_.progress.checkpoint = reached;
        result_.more = pipeline.reading.more;
        result_.consumed += pipeline.reading.consumed.value_or(pipeline.reading.events);
        if (pipeline.reading.events > 0)
            write(pipeline);
        else
            pipeline.sink.close();
    });
    target::finish_retirements(flow_, offer);
}

void Batch::conform_rows(const Offer &offer, Span<ColumnId> ceasing)
{
    if (!flow_.has_rules_across_periods())
        return;
    make_pass(offer, {}, [&](Pipeline &pipeline) {
        pipeline.reading.events = pipeline.sink.conform_rows(ceasing);
        return flow_.checkpoint();
    });
}

// The first write makes this a batch that will be audited.
void Batch::write(Pipeline &pipeline)
{
    if (!std::exchange(result_.batch_id, id_.get()))
        target::check_constraints_at_once(flow_.target());

    Counts &counts = result_.counts;
    counts.events += pipeline.reading.events;
    pipeline.reading.newest.store(flow_.progress);
    pipeline.sink.write(counts, flow_.progress);
    counts.rejected += pipeline.rejects.write(id_.get(), counts.rejected);
}

void Batch::finish()
{
    Progress &progress = flow_.progress;
    const bool moved = !same_text(progress.checkpoint.text, audit_.checkpoint_from) ||
                       !same_text(progress.checkpoint.definition, first_definition_) || progress.owed != first_owed_;
    if (!result_.batch_id && !moved && progress.loaded && progress.last_error == nullptr)
        return;

    progress.loaded = true;
    progress.last_success = GetCurrentTimestamp();
    progress.last_error = progress.last_hint = nullptr;
    record_at(*progress.last_success);
}

void Batch::count_deleted(int64 rows)
{
    result_.batch_id = id_.get();
    result_.counts.deleted += rows;
}

void Batch::record_at(TimestampTz now)
{
    catalog::save(flow_.progress);
    if (!result_.batch_id)
        return;
    audit_.batch_id = *result_.batch_id;
    audit_.finished_at = now;
    audit_.checkpoint_to = flow_.checkpoint().text;
    audit_.counts = result_.counts;
    catalog::save(audit_);
}

} // namespace cdc::flow
