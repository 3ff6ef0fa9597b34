#include "flow/new_source.h"

#include "capture/track.h"
#include "capture/versions.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/creation.h"
#include "flow/draft.h"
#include "flow/graph.h"
#include "flow/isolation.h"
#include "flow/pending.h"
#include "flow/release.h"
#include "flow/trouble.h"
#include "source/kinds.h"

namespace cdc::flow {
namespace {

// Returns the version up to which the old source has nothing more to give. A new source is the way out for a flow that
// cannot read its old one, so that is no error: captured changes are kept, and a polled source has none.
Version finish_old_source(Flow &flow)
{
    if (!flow.progress.loaded || flow.is_cut_off())
        return flow.checkpoint().applied();

    accept_gaps(flow);
    const bool is_captured = source::kind_of(flow.options).is(SourceKind::Captured);
    const ErrorData *error =
        attempt_on(flow, [&] { is_captured ? require_able_to_go_on(flow) : apply_pending(flow, true); });
    if (error != nullptr) {
        warn(psprintf("flow %s cannot apply what is pending from its old source: %s", flow.name(), error->message),
             "It goes on with the new source.");
        return flow.checkpoint().applied();
    }
    if (!is_captured)
        return 0;
    // With nothing pending, a batch leaves the checkpoint where it is.
    const Version horizon = capture::wait_for_horizon(capture_ids(flow.options), capture::Own::Final).version;
    apply_pending(flow, true);
    return std::max(horizon, flow.checkpoint().applied());
}

// Returns the captures that it read.
Vec<int32> untie(Flow &flow, Version applied)
{
    for (const FlowCapture &link : std::exchange(flow.links, {}))
        catalog::remove(link);
    flow.options.capture_id.reset();
    flow.options.source = InvalidOid;
    flow.options.source_owner = nullptr;
    catalog::save(flow.options);

    Vec<int32> ids;
    for (const Capture &capture : std::exchange(flow.captures, {})) {
        // The new source may want the name of its change table.
        if (!pg::exists(capture.source))
            release_capture(capture.id, applied, false);
        else
            ids.push(capture.id);
    }
    return ids;
}

void start_anew(Flow &flow, Version applied, Span<int32> shared)
{
    Progress &progress = flow.progress;
    const SourceKind &kind = source::kind_of(flow.options);
    // A table that both sources read may have changed since, and those changes must keep their own times.
    if (!shared.empty() && progress.loaded) {
        progress.checkpoint.version.reset();
        progress.checkpoint.advance_to(applied);
        for (FlowCapture &link : flow.links) {
            if (shared.contains(link.capture_id)) {
                link.joined_version = applied;
                catalog::save(link);
            }
        }
        accept_gaps(flow);
    }
    if (flow.is_stream() && progress.checkpoint.applied() < applied)
        fail(ERRCODE_OBJECT_IN_USE,
             psprintf("an open or prepared transaction holds %s back", pg::qualified_name(flow.source())),
             "Try again when it has ended.");
    progress.replay_after = progress.checkpoint.applied();
    progress.checkpoint.definition = nullptr;
    // The next batch reads the whole of a changed view anyway.
    if (progress.loaded && !flow.is_stream() && !kind.is(SourceKind::View))
        progress.owed = Owed::Matching;
    catalog::save(progress);
}

} // namespace

Vec<Leaving> take_new_source(Flow &flow, Oid relation)
{
    require_read_committed(psprintf("change the source of flow %s", flow.name()));
    pg::require_select(relation);
    refuse_cycle(flow.target(), relation);
    if (flow.options.context && get_rel_relkind(relation) == RELKIND_VIEW)
        refuse_for_view("context");

    const Version applied = finish_old_source(flow);
    const Vec<int32> old_captures = untie(flow, applied);
    flow.options.reads_view = would_read_view(flow.options, relation);
    flow.progress.checkpoint.version.reset();
    source::open_source(flow).attach(flow, relation);
    wait_for_erasures(relation);
    catalog::save(flow.options);
    catalog::note_source_owner(flow.options);
    catalog::forget_former_names(flow.options.id, relation);

    Vec<Leaving> leaving;
    Vec<int32> shared;
    for (const int32 id : old_captures) {
        if (capture_ids(flow.options).contains(id))
            shared.push(id);
        else
            leaving.push({id, applied});
    }
    start_anew(flow, applied, shared);
    // Its next batch reads all of the source. A stream's does not.
    if (!flow.is_stream())
        accept_misses(flow);
    if (flow.is_stream())
        warn(psprintf("stream %s goes on with the changes of %s, and gets no events for the rows in which that differs "
                      "from its old source",
                      flow.name(), pg::qualified_name(relation)),
             "If they differ, the stream no longer adds up to the table. Then drop it and create it anew.");
    return leaving;
}

void release_old_source(Span<Leaving> captures)
{
    for (const Leaving &capture : captures)
        release_capture(capture.capture_id, capture.applied, false);
}

void confirm_source(const Flow &flow)
{
    if (!source_trouble(flow))
        return;
    catalog::forget_former_names(flow.options.id, flow.source());
    // Otherwise health would go on to tell the same of the capture.
    for (const Capture &capture : flow.captures) {
        if (pg::is_own(capture.source) && capture::lock_capture(capture.source))
            catalog::forget_former_names(capture.id, capture.source);
    }
    catalog::log_call(flow.options.id, "alter",
                      psprintf("source => %s", quote_literal_cstr(pg::qualified_name(flow.source()))));
}

} // namespace cdc::flow
