#include "source/table.h"

#include "capture/mirror.h"
#include "capture/rewind.h"
#include "capture/row_map.h"
#include "capture/track.h"
#include "capture/transaction.h"
#include "pg/error.h"
#include "pg/spi.h"
#include "source/captured.h"
#include "source/filling.h"
#include "source/polled.h"
#include "source/reconcile.h"
#include "source/repeats.h"
#include "source/survey.h"
#include "source/transactions.h"

namespace cdc::source {
namespace {

using capture::Change;

class TableSource final : public CapturedSource {
public:
    using CapturedSource::CapturedSource;

    void vet_options(const Offer &offer) const override;
    void require_able_to_read(const Offer &offer) const override { require_unique_keys(flow_, offer); }

    std::optional<Pass> next_pass(const Offer &offer) override;
    Checkpoint read(Reading &reading) override;

    bool begin_fill() override;
    void fill(Reading &reading) override;

    bool lock_state() override;
    void yield_state(Reading &reading, Comparison &comparison) override;
    std::optional<Pass> begin_repair() override;
    Checkpoint repair(Reading &reading) override;

private:
    void await_horizon(const Offer &offer) override;
    bool has_state() const { return flow_.progress.loaded && pg::exists(flow_.source()); }
    bool can_query_at(Version version, Snapshot snapshot) const;
    void load(Reading &reading, Checkpoint &reached);
    void read_changes(Reading &reading, Checkpoint &reached);
    void for_each_original(Reading &reading, Callback<void(scd::Row)> visit) const;

    // Until the batch has found out whether keys were repeated while their constraint was away.
    std::optional<Version> unchecked_key_drop_;
    bool keys_repeat_ = false;
    bool is_correcting_ = false;
};

void TableSource::vet_options(const Offer &offer) const
{
    require_unique_keys(flow_, offer);
    for (const FlowColumn *key : flow_.in_role(&FlowColumn::key_position)) {
        if (!pg::required_column(flow_.source(), key->source_name).not_null)
            fail(ERRCODE_INVALID_TABLE_DEFINITION,
                 psprintf("key column \"%s\" of %s may be NULL", key->source_name, pg::qualified_name(flow_.source())),
                 "Make it NOT NULL, or use source_kind 'snapshot', which rejects such rows.");
    }
}

void TableSource::await_horizon(const Offer &offer)
{
    CapturedSource::await_horizon(offer);
    if (!may_have_lost_key(flow_, offer, capture()))
        return;

    // The key must be back, and is now locked in place. The batch must end after that.
    lock_leaves();
    require_unique_keys(flow_, offer);
    unchecked_key_drop_ = last_key_drop(capture());
    CapturedSource::await_horizon(offer);
}

std::optional<Pass> TableSource::next_pass(const Offer &offer)
{
    if (const std::optional<Pass> pass = CapturedSource::next_pass(offer))
        return pass;
    // The changes cannot always tell which of a key's rows is left, as when deletes are not captured.
    is_correcting_ = std::exchange(keys_repeat_, false) && has_state();
    return is_correcting_ ? std::optional(correcting_pass) : std::nullopt;
}

Checkpoint TableSource::read(Reading &reading)
{
    if (is_correcting_)
        return repair(reading);

    require_unique_keys(flow_, reading.layout.offer);
    Checkpoint reached = flow_.checkpoint();
    if (const std::optional<Version> drop = std::exchange(unchecked_key_drop_, std::nullopt)) {
        reached.key_checked_version = drop;
        // Rows cannot be counted across a change of their keys, after which the target is compared anyway.
        const bool has_new_keys = flow_.columns.find([](const FlowColumn &column) {
            return column.key_position && column.takes_over_at;
        }) != nullptr;
        keys_repeat_ =
            flow_.progress.loaded && !has_new_keys &&
            has_repeated_keys(reading, horizon_->version, [&](auto visit) { for_each_original(reading, visit); });
        // Only the horizon is known to have unique keys.
        if (keys_repeat_)
            batch_size_.reset();
    }

    if (!flow_.progress.loaded && OidIsValid(flow_.source())) {
        load(reading, reached);
        return reached;
    }
    if (!flow_.progress.loaded)
        warn(psprintf("the source of flow %s was dropped before its first load", flow_.name()),
             "The target gets only the rows that changed since the flow was created.");
    read_changes(reading, reached);
    return reached;
}

// Whether a plain query gives just the rows that the source had at the version.
bool TableSource::can_query_at(Version version, Snapshot snapshot) const
{
    const Oid source = flow_.source();
    return !capture::has_changes_after(capture(), version, snapshot) && capture::is_mirrored(capture()) &&
           check_enable_rls(source, InvalidOid, true) != RLS_ENABLED &&
           pg::attached_leaves_of(source, AccessShareLock).size() == leaves_[0].size();
}

void TableSource::load(Reading &reading, Checkpoint &reached)
{
    const Moment moment = first_load_moment(reading.layout, reached.advance_clock(horizon_->time));
    reached.advance_to(horizon_->version);

    // Comparing needs the rows in order, which a query can often get from an index.
    if (flow_.progress.owed == Owed::Comparison && can_query_at(reached.applied(), reading.snapshot)) {
        reconcile(reading, Purpose::FirstLoad, moment, Comparison::Order::ByKey, [&](Comparison &comparison) {
            Survey survey(reading, queried_input(reading.layout), comparison);
            pg::query(ordered_query(reading.layout), {}, [&](TupleTableSlot *row) {
                survey.add_new(row, moment.sequence);
                return true;
            });
        });
        return;
    }
    reconcile(reading, Purpose::FirstLoad, moment, Comparison::Order::OnePerKey, [&](Comparison &comparison) {
        Survey survey(reading, captured_input(reading.layout), comparison);
        scan_rows_at(reached.applied(), reading.snapshot,
                     [&](TupleTableSlot *row, int64) { survey.add_new(row, moment.sequence); });
    });
}

void TableSource::read_changes(Reading &reading, Checkpoint &reached)
{
    TransactionEvents events(reading, reached, keys_repeat_);
    if (keys_repeat_)
        for_each_original(reading, [&](scd::Row key) { events.add_original(key); });
    scan_pass(reading, reached, [&](Change change) { events.add(change); });
    events.fold();
}

void TableSource::for_each_original(Reading &reading, Callback<void(scd::Row)> visit) const
{
    if (pg::exists(flow_.source())) {
        Sieve sieve(reading, captured_input(reading.layout));
        scan_rows_at(flow_.checkpoint().applied(), reading.snapshot, [&](TupleTableSlot *row, int64) {
            sieve.extract(row, 0);
            if (sieve.has_key())
                visit(sieve.event().values);
        });
    } else if (LiveRows *rows = flow_.options.deletes != Deletes::Ignore ? reading.sink.live_rows() : nullptr) {
        // With the source gone, the target's live rows are the best witness.
        while (const scd::TargetRow *row = rows->next())
            visit(row->values);
        rows->close();
    }
}

bool TableSource::begin_fill()
{
    lock_leaves();
    return true;
}

// At the checkpoint, a key had the row that its next change removes, or else the one that it has now.
void TableSource::fill(Reading &reading)
{
    Filling filling(reading, captured_input(reading.layout), flow_.checkpoint().applied());
    scan_changes({flow_.checkpoint().applied()}, reading.snapshot, [&](Change change) {
        if (!change.adds())
            filling.add(change.row);
        return true;
    });
    for (const Oid leaf : leaves_[0])
        capture::scan_leaf(capture(), leaf, reading.snapshot, [&](TupleTableSlot *row) { filling.add(row); });
    filling.finish();
}

bool TableSource::lock_state()
{
    if (!has_state() || capture::untrackable(flow_.source()) != nullptr || !capture::is_mirrored(capture()))
        return false;
    lock_leaves();
    return true;
}

void TableSource::yield_state(Reading &reading, Comparison &comparison)
{
    Survey survey(reading, captured_input(reading.layout), comparison);
    for (const Oid leaf : leaves_[0])
        capture::scan_leaf(capture(), leaf, reading.snapshot, [&](TupleTableSlot *row) { survey.add_known(row); });
    capture::scan_unwritten_changes(capture().id, [&](Change change) { survey.add_pending(change.row); });
    capture::scan_changes(capture().change_table, {flow_.checkpoint().applied()}, reading.snapshot, [&](Change change) {
        survey.add_pending(change.row);
        return true;
    });
}

std::optional<Pass> TableSource::begin_repair()
{
    lock_leaves();
    return has_state() ? std::optional(correcting_pass) : std::nullopt;
}

Checkpoint TableSource::repair(Reading &reading)
{
    Checkpoint advanced = flow_.checkpoint();
    const TimestampTz now = advanced.advance_clock(GetCurrentTimestamp());
    reconcile(reading, Purpose::Repair, {TimestampTzGetDatum(now), as_observed(reading.layout, now)},
              Comparison::Order::Any, [&](Comparison &comparison) { yield_state(reading, comparison); });
    // Without corrections, changes that are on their way keep their own commit times.
    return reading.events > 0 ? advanced : flow_.checkpoint();
}

} // namespace

const Kind table_kind{{"table", SourceKind::Captured | SourceKind::InOrder | SourceKind::UniqueKeys},
                      open_as<TableSource>};

} // namespace cdc::source
