#include "flow/adoption.h"

#include "flow/batch.h"
#include "model/faults.h"
#include "pg/session.h"
#include "target/instants.h"
#include "target/stored.h"

namespace cdc::flow {
namespace {

// A key's last version that ends years from now most likely has an open end which nobody told us of.
void check_future(const Layout &layout, Datum tomorrow)
{
    const bool by_commit_time = layout.sequence.empty() && layout.offer.kind->is(SourceKind::Captured);
    Faults faults;
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        target::for_each_row_and_next(layout, snapshot, [&](const scd::TargetRow &row, const scd::TargetRow *next) {
            if (next == nullptr && (row.to || by_commit_time) &&
                layout.compare_instants(row.to.value_or(row.from), tomorrow) > 0)
                faults.add(row.to ? "an end in the future" : "a start in the future",
                           [&] { return layout.describe_row(row); });
        });
    });
    if (faults.empty())
        return;
    const char *hint = "If that end means that the version is open, give it as open_end. Otherwise correct those rows.";
    if (by_commit_time)
        fail(ERRCODE_DATA_EXCEPTION,
             psprintf("flow %s cannot carry on from its history: %s", layout.flow.name(), faults.summary()), hint,
             faults.examples());
    warn(psprintf("the history of flow %s has %s", layout.flow.name(), faults.summary()), hint);
}

} // namespace

void adopt_rows(Flow &flow, const Offer &offer, bool inspects)
{
    Pass pass;
    pass.inspects = inspects;
    Batch batch(flow);
    batch.make_pass(offer, pass, [&](Pipeline &pipeline) {
        if (LiveRows *rows = inspects ? pipeline.sink.live_rows() : nullptr) {
            while (rows->next() != nullptr) {
            }
            rows->close();
        }
        pipeline.reading.events = pipeline.sink.seed_ledger() ? 1 : 0;
        return flow.checkpoint();
    });
    carry_on_from_rows(flow, offer);
    batch.record();
}

void carry_on_from_rows(Flow &flow, const Offer &offer)
{
    Progress &progress = flow.progress;
    if (!progress.loaded && progress.owed == Owed::Nothing)
        progress.owed = Owed::Comparison;

    const Layout layout(flow, offer);
    const bool has_times = flow.keeps_history() && pg::is_date_or_time(layout.instant_type().oid);
    const std::optional<Datum> latest = has_times ? target::latest_instant(layout) : std::nullopt;
    if (!latest)
        return;
    const Datum tomorrow = pg::instant_as(GetCurrentTimestamp() + USECS_PER_DAY, layout.instant_type());
    if (!progress.loaded && layout.compare_instants(*latest, tomorrow) > 0)
        check_future(layout, tomorrow);
    else if (!progress.loaded && layout.sequence.empty() && DatumGetTimestampTz(*latest) > GetCurrentTimestamp())
        warn(psprintf("the history of flow %s reaches %s, which is in the future", flow.name(),
                      pg::to_text(*latest, TIMESTAMPTZOID)),
             "No new version starts before then. Check that its times were read in the right time zone.");
    if (layout.sequence.empty())
        progress.checkpoint.clock =
            std::max(DatumGetTimestampTz(*latest), progress.checkpoint.clock.value_or(DT_NOBEGIN));
}

// Only now do the adopted rows count for max_lateness. The source may still have the events that made them.
void finish_adoption(Flow &flow, const Offer &offer)
{
    if (flow.progress.owed != Owed::Comparison)
        return;
    flow.progress.owed = Owed::Nothing;
    if (offer.kind->is(SourceKind::InOrder))
        return;
    const Layout layout(flow, offer);
    if (const std::optional<Datum> latest = target::latest_instant(layout)) {
        source::Newest newest(layout);
        newest.note(*latest);
        newest.store(flow.progress);
    }
}

} // namespace cdc::flow
