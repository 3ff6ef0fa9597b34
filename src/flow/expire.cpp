#include "flow/expire.h"

#include "flow/batch.h"
#include "flow/isolation.h"
#include "model/lateness.h"
#include "pg/session.h"
#include "target/expiry.h"
#include "target/ledger.h"
#include "target/tables.h"

namespace cdc::flow {
namespace {

// Returns whether more may be due.
bool prune(Flow &flow, const Layout &layout, Datum cut_off, int64 limit)
{
    const std::optional<Datum> done = pruned_before(layout);
    // Events that come in order are never late, so their ledger has only what each key's last version needs.
    if (layout.offer.kind->is(SourceKind::InOrder) || (done && layout.compare_instants(*done, cut_off) >= 0))
        return false;
    if (target::prune_ledger(layout, cut_off, limit) == limit)
        return true;
    flow.progress.pruned_before = pg::to_text(cut_off, layout.instant_type().oid);
    return false;
}

} // namespace

bool expire_versions(Flow &flow, TimestampTz now, int64 limit)
{
    // Events that are read again may still need it all.
    if (flow.options.keep_history == nullptr || !flow.progress.loaded || flow.must_reread() || flow.is_cut_off())
        return false;

    const Progress before = flow.progress;
    Batch batch(flow);
    bool more = false;
    as_flow(flow, [&] {
        const Offer offer = catch_up(flow);
        const Layout layout(flow, offer);
        const std::optional<Datum> used = layout.rules.history_from;
        const std::optional<Datum> cut_off = history_cut_off(layout, now);
        if (!cut_off)
            return;
        // A longer keep_history brings nothing back.
        if (!used || layout.compare_instants(*cut_off, *used) > 0)
            flow.progress.history_from = pg::to_text(*cut_off, layout.instant_type().oid);

        target::check_constraints_at_once(flow.target());
        with_flow_snapshot(flow, [&](Snapshot) {
            pg::past_forced_row_security([&] {
                // The ledger goes first, so that each version has few memos left.
                more = prune(flow, layout, *cut_off, limit);
                const int64 removed = more ? 0 : target::remove_versions(layout, *cut_off, limit);
                if (removed > 0)
                    batch.count_deleted(removed);
                more = more || removed == limit;
            });
        });
        if (batch.result().batch_id || flow.progress.history_from != before.history_from ||
            flow.progress.pruned_before != before.pruned_before)
            batch.record();
    });
    return more;
}

} // namespace cdc::flow
