#include "source/watermark.h"

#include "pg/distance.h"
#include "source/filling.h"
#include "source/polled.h"
#include "source/reconcile.h"
#include "source/setback.h"
#include "source/staging.h"
#include "source/survey.h"
#include "source/unordered.h"
#include "source/window.h"

namespace cdc::source {
namespace {

class WatermarkSource final : public PolledSource {
public:
    using PolledSource::PolledSource;

    void vet_options(const Offer &offer) const override;
    void create_tables(Flow &flow, const Offer &offer, bool staging) const override;
    void require_able_to_read(const Offer &) const override { require_seen_table(flow_); }

    std::optional<Pass> next_pass(const Offer &offer) override;
    Checkpoint read(Reading &reading) override;
    int64 count_pending(Reading &reading) override;

    bool begin_fill() override { return true; }
    void fill(Reading &reading) override;
    void vet_sequence(Reading &reading) override;

    bool lock_state() override { return flow_.progress.loaded; }
    void yield_state(Reading &reading, Comparison &comparison) override;
    std::optional<Pass> begin_repair() override { return correcting_pass; }
    Checkpoint repair(Reading &reading) override;

private:
    void read_again(Reading &reading) const;

    bool is_reading_again_ = false;
};

// Of two rows that tie, the later by order_by counts.
void for_each_row(const Flow &flow, Callback<void(TupleTableSlot *)> visit)
{
    pg::query(source_query(flow) << order_clause(flow), {}, [&](TupleTableSlot *row) {
        visit(row);
        return true;
    });
}

void for_each_pending(Reading &reading, Callback<void(TupleTableSlot *)> visit)
{
    Window window(reading, std::nullopt);
    window.for_each_unseen(visit);
    window.discard();
}

// Corrections come just after the newest event, not now: the source's times may trail the clock, and its next real
// change must win.
std::optional<Datum> time_of_correction(const Layout &layout, TimestampTz now)
{
    const pg::Type type = layout.instant_type();
    const char *newest = layout.flow.progress.newest;
    if (newest == nullptr)
        return as_observed(layout, now);

    const char *step = !pg::is_date_or_time(type.oid) ? "-1" : type.typmod < 0 ? "-1 microsecond" : "-1 second";
    const Datum next = pg::subtract(pg::from_text(newest, type), type, step);
    return layout.reaches_open_end(next) ? std::nullopt : std::optional(next);
}

void WatermarkSource::vet_options(const Offer &) const
{
    const char form = get_rel_relkind(flow_.source());
    const char *column = flow_.in_role(&FlowColumn::order_position)[0]->source_name;
    if (form != RELKIND_VIEW && form != RELKIND_FOREIGN_TABLE && !pg::has_index_starting_with(flow_.source(), column))
        ereport(NOTICE,
                errmsg("%s has no index on \"%s\", so every batch will scan it", pg::qualified_name(flow_.source()),
                       column),
                errhint("Run: CREATE INDEX ON %s (%s)", pg::qualified_name(flow_.source()), quote_identifier(column)));
}

void WatermarkSource::create_tables(Flow &flow, const Offer &offer, bool staging) const
{
    create_seen_table(flow);
    if (staging)
        create_staging_table(flow, offer);
}

// Before current rows are matched with the source, rows get the chance to come in at their own sequence. A
// correction is dated after the newest event, and would win over a real change within the lookback.
std::optional<Pass> WatermarkSource::next_pass(const Offer &offer)
{
    if (const std::optional<Pass> pass = PolledSource::next_pass(offer))
        return pass;
    is_reading_again_ = !is_reading_again_ && flow_.is_unsettled();
    return is_reading_again_ ? std::optional(Pass{}) : std::nullopt;
}

void WatermarkSource::read_again(Reading &reading) const
{
    UnorderedEvents events(reading, queried_input(reading.layout));
    events.skip_bad_rows();
    int64 arrival = 0;
    for_each_row(flow_, [&](TupleTableSlot *row) { events.add(row, ++arrival); });
    events.fold();
}

Checkpoint WatermarkSource::read(Reading &reading)
{
    if (is_reading_again_) {
        read_again(reading);
        return flow_.checkpoint();
    }
    Window window(reading, limit_.batch_size);
    UnorderedEvents events(reading, queried_input(reading.layout));
    Staging staging(reading.layout);
    int64 arrival = 0;
    window.for_each_unseen([&](TupleTableSlot *row) {
        const char *misfit = staging.misfit(row);
        if (events.add(row, ++arrival, misfit) && misfit == nullptr)
            staging.add(row);
    });
    events.fold();

    if (reading.events == 0) {
        window.discard();
        return window.start();
    }
    const Checkpoint reached = window.advance();
    staging.write(reading.batch_id);
    return reached;
}

int64 WatermarkSource::count_pending(Reading &reading)
{
    int64 rows = 0;
    for_each_pending(reading, [&](TupleTableSlot *) { rows++; });
    return rows;
}

void WatermarkSource::fill(Reading &reading)
{
    Filling filling(reading, queried_input(reading.layout), 0);
    for_each_row(flow_, [&](TupleTableSlot *row) { filling.add(row); });
    filling.finish();
}

void WatermarkSource::vet_sequence(Reading &reading)
{
    require_no_setback(reading, queried_input(reading.layout),
                       [&](Callback<void(TupleTableSlot *)> visit) { for_each_row(flow_, visit); });
}

void WatermarkSource::yield_state(Reading &reading, Comparison &comparison)
{
    Survey survey(reading, queried_input(reading.layout), comparison);
    for_each_row(flow_, [&](TupleTableSlot *row) { survey.add_known(row); });
    for_each_pending(reading, [&](TupleTableSlot *row) { survey.add_pending(row); });
}

Checkpoint WatermarkSource::repair(Reading &reading)
{
    const TimestampTz now = GetCurrentTimestamp();
    reconcile(reading, Purpose::Repair, {TimestampTzGetDatum(now), time_of_correction(reading.layout, now)},
              Comparison::Order::Any, [&](Comparison &comparison) { yield_state(reading, comparison); });
    return flow_.checkpoint();
}

} // namespace

const Kind watermark_kind{{"watermark", SourceKind::OrderBy}, open_as<WatermarkSource>};

} // namespace cdc::source
