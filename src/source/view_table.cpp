#include "source/view_table.h"

#include "capture/mirror.h"
#include "pg/session.h"
#include "source/on_view.h"
#include "source/outcomes.h"
#include "source/reconcile.h"
#include "source/repeats.h"
#include "source/survey.h"

namespace cdc::source {
namespace {

using capture::Change;
using view::Coverage;
using view::Sighting;

// Undoing this many changes costs about as much as a batch with none.
constexpr int64 changes_undone_for_free = 1000;

// The time of each version on the flow's clock. They are added in order.
class CommitTimes {
public:
    void add(Version version, TimestampTz time)
    {
        if (first_.size() < most_in_memory) {
            first_.push({version, time});
            return;
        }
        pg::set_value(index_.begin(), 0, TimestampTzGetDatum(time));
        index_.add(version);
    }

    TimestampTz of(Version version)
    {
        const auto *found = std::partition_point(first_.begin(), first_.end(),
                                                 [&](capture::Stamp stamp) { return stamp.version < version; });
        if (found != first_.end() && found->version == version)
            return found->time;
        std::optional<TimestampTz> time;
        index_.find(version, 0, [&](TupleTableSlot *row) { time = DatumGetTimestampTz(row->tts_values[0]); });
        if (!time)
            elog(ERROR, "a version that was just read has no time");
        return *time;
    }

    void close() { index_.close(); }

private:
    static constexpr int most_in_memory = 4096;

    Vec<capture::Stamp> first_;
    // The rest.
    pg::IntervalIndex index_{{pg::plain_type(TIMESTAMPTZOID)}};
};

// A key's outcomes, as events at their commit times.
class ViewEvents final : public scd::KeyEvents {
public:
    ViewEvents(Reading &reading, const Input &input, Outcomes &outcomes, CommitTimes &times)
        : reading_(reading), sieve_(reading, input), outcomes_(outcomes), times_(times),
          sequence_nulls_(make_array<bool>(reading.layout.rules.sequence_count)),
          sequence_(make_array<Datum>(reading.layout.rules.sequence_count))
    {
        std::fill_n(sequence_nulls_, reading.layout.sequence.size(), true);
    }

    // For a row that has no key, or is marked as bad.
    void reject(TupleTableSlot *row)
    {
        reading_.events++;
        sieve_.judge(row, TimestampTzGetDatum(0));
        sieve_.reject(row);
    }

    void fold()
    {
        outcomes_.for_each_key(reading_.sink, [&] {
            // The fold looks the key up in the target, which most candidates do not need.
            first_ = find_next();
            if (first_ != nullptr)
                reading_.sink.take(outcomes_.key(), *this);
        });
    }

    const scd::Event *next() override { return first_ != nullptr ? std::exchange(first_, nullptr) : find_next(); }

private:
    const scd::Event *find_next();

    Reading &reading_;
    Sieve sieve_;
    Outcomes &outcomes_;
    CommitTimes &times_;
    // Of a row that vanishes.
    bool *sequence_nulls_;
    Datum *sequence_;
    scd::Event event_;
    const scd::Event *first_ = nullptr;
};

const scd::Event *ViewEvents::find_next()
{
    while (const std::optional<Outcomes::Outcome> outcome = outcomes_.next([&](TupleTableSlot *row) { reject(row); })) {
        reading_.events++;
        const TimestampTz time = times_.of(outcome->version);
        if (outcome->row == nullptr) {
            sequence_[0] = TimestampTzGetDatum(time);
            event_ = {scd::Operation::Vanish, outcomes_.key(), row_of(sequence_, sequence_nulls_), {}};
        } else if (sieve_.judge(outcome->row, TimestampTzGetDatum(time)) != Verdict::Bad) {
            event_ = sieve_.event();
            reading_.newest.note(event_);
        } else {
            with_scratch_memory([&] { sieve_.reject(outcome->row); });
            continue;
        }
        event_.observed = as_observed(reading_.layout, time);
        return &event_;
    }
    return nullptr;
}

class ViewTable final : public ViewSource {
public:
    using ViewSource::ViewSource;

    void vet_options(const Offer &offer) const override;
    void begin_batch(const Offer &offer, const Limit &limit) override;

    bool lock_state() override;
    void yield_state(Reading &reading, Comparison &comparison) override;
    std::optional<Pass> begin_repair() override;

private:
    void read_pending(Reading &reading, Checkpoint &reached) override;
    void read_again(Reading &reading, Checkpoint &reached, Occasion occasion) override;
    void for_each_row(Reading &reading, Callback<void(TupleTableSlot *)> visit) override;

    view::History &open_history(const Offer &offer, const view::Inputs &inputs, bool keys_held) const;
    bool have_keys_held() const;
    void grow_batch(Reading &reading);
    void read_changes(Reading &reading, Checkpoint &reached);
    // In order of key. With a time, the flow reads the rows for the first time, and rejects the bad ones.
    void survey(Reading &reading, Version version, std::optional<Datum> time, Comparison &comparison);

    bool is_draining_ = false;
};

view::History &ViewTable::open_history(const Offer &offer, const view::Inputs &inputs, bool keys_held) const
{
    Vec<int> keys;
    for (const FlowColumn *key : flow_.in_role(&FlowColumn::key_position))
        keys.push(offer.find(key->id)->position);
    return *make<view::History>(*branches()[0], view_fields(flow_, offer), keys, keys_held, inputs);
}

void ViewTable::vet_options(const Offer &offer) const
{
    Vec<Span<Oid>> leaves;
    for (const Capture &capture : flow_.captures)
        leaves.push(pg::attached_leaves_of(capture.source, AccessShareLock));

    pg::with_latest_snapshot([&](Snapshot snapshot) {
        with_view_settings([&] {
            view::History &history =
                open_history(offer, {flow_.captures, leaves, snapshot, flow_.checkpoint().applied()}, true);
            const char *view = pg::qualified_name(flow_.source());
            for (const char *statement : history.missing_indexes())
                ereport(NOTICE, errmsg("view %s lacks an index to find changed rows by: %s", view, statement),
                        errhint("Without it, a batch may read that whole table."));
            if (history.coverage() == Coverage::SomeRows)
                ereport(NOTICE,
                        errmsg("no key of view %s comes from one table alone, so each batch will read all of it", view),
                        errhint("Add a column of its first table to keys."));
            history.close();
        });
    });
}

void ViewTable::begin_batch(const Offer &offer, const Limit &limit)
{
    ViewSource::begin_batch(offer, limit);
    is_draining_ = limit.is_draining;
    // Halfway through its changes, a dimension had versions that are gone, and to which no fact may refer.
    const Vec<Oid> referenced = batch_size_ && horizon_ ? pg::tables_referenced_by(flow_.target()) : Vec<Oid>{};
    for (const Capture &read : flow_.captures) {
        if (referenced.contains(read.source) &&
            capture::has_change_in(read.change_table, {flow_.checkpoint().applied()}))
            batch_size_.reset();
    }
}

bool ViewTable::have_keys_held() const
{
    return !is_redefined() && flow_.captures.find([&](const Capture &capture) {
        return last_key_drop(capture) > flow_.checkpoint().applied() || !capture.complete_from ||
               *capture.complete_from > flow_.checkpoint().applied();
    }) == nullptr;
}

// A batch first undoes all that is pending. With batches of a fixed size, a backlog would take quadratic time.
void ViewTable::grow_batch(Reading &reading)
{
    if (is_draining_ && batch_size_)
        batch_size_ = std::max(*batch_size_, (count_pending(reading) - changes_undone_for_free) * 2 / 3);
}

void ViewTable::read_changes(Reading &reading, Checkpoint &reached)
{
    const Version since = reached.applied();
    view::History &history =
        open_history(reading.layout.offer, inputs_since(since, reading.snapshot), have_keys_held());
    if (history.coverage() != Coverage::OnlyRow)
        grow_batch(reading);

    CommitTimes times;
    Version last = since;
    scan_pass(reading, reached, [&](Change change) {
        if (std::exchange(last, change.version()) != change.version())
            times.add(last, reached.advance_clock(change.time()));
    });

    const Input input = projected_input(reading.layout);
    Outcomes outcomes(reading.layout, input, history.coverage(), since);
    ViewEvents events(reading, input, outcomes, times);
    history.for_each_change({since, last}, [&](const Sighting &sighting) {
        if (outcomes.has_key(sighting.row))
            outcomes.add(sighting);
        else if (sighting.is_after)
            events.reject(sighting.row);
    });
    history.for_each_stray({since, last}, [&](TupleTableSlot *row) { events.reject(row); });
    if (history.coverage() == Coverage::SomeRows && !outcomes.empty()) {
        history.for_each_row(since, [&](const Sighting &sighting) {
            if (outcomes.has_key(sighting.row))
                outcomes.add(sighting);
        });
    }
    history.close();
    events.fold();
    times.close();
}

void ViewTable::survey(Reading &reading, Version version, std::optional<Datum> time, Comparison &comparison)
{
    const Input input = projected_input(reading.layout);
    Survey survey(reading, input, comparison);
    const auto add = [&](TupleTableSlot *row) {
        if (time)
            survey.add_new(row, *time);
        else
            survey.add_known(row);
    };

    view::History &history = open_history(reading.layout.offer, inputs_since(version, reading.snapshot), false);
    Outcomes outcomes(reading.layout, input, Coverage::AllRows, 0);
    history.for_each_row(version, [&](const Sighting &sighting) {
        if (outcomes.has_key(sighting.row))
            outcomes.add(sighting);
        else
            add(sighting.row);
    });
    if (time)
        history.for_each_stray(version, add);
    history.close();

    outcomes.for_each_key([&] {
        while (const std::optional<Outcomes::Outcome> outcome = outcomes.next(add))
            add(outcome->row);
    });
}

void ViewTable::read_pending(Reading &reading, Checkpoint &reached)
{
    if (flow_.progress.loaded) {
        read_changes(reading, reached);
        return;
    }
    const Moment moment = first_load_moment(reading.layout, reached.advance_clock(horizon_->time));
    reached.advance_to(horizon_->version);
    reconcile(reading, Purpose::FirstLoad, moment, Comparison::Order::OnePerKey,
              [&](Comparison &comparison) { survey(reading, reached.applied(), moment.sequence, comparison); });
}

void ViewTable::read_again(Reading &reading, Checkpoint &reached, Occasion occasion)
{
    // Whatever commits after the horizon is later than its time.
    Checkpoint advanced = reached;
    const TimestampTz now =
        advanced.advance_clock(occasion == Occasion::NewDefinition ? horizon_->time : GetCurrentTimestamp());
    const Datum time = TimestampTzGetDatum(now);
    reconcile(reading, Purpose::Repair, {time, as_observed(reading.layout, now)}, Comparison::Order::ByKey,
              [&](Comparison &comparison) {
                  survey(reading, reached.applied(),
                         occasion == Occasion::NewDefinition ? std::optional(time) : std::nullopt, comparison);
              });
    if (reading.events > 0)
        reached = advanced;
}

void ViewTable::for_each_row(Reading &reading, Callback<void(TupleTableSlot *)> visit)
{
    const Version applied = flow_.checkpoint().applied();
    view::History &history = open_history(reading.layout.offer, inputs_since(applied, reading.snapshot), false);
    history.for_each_row(applied, [&](const Sighting &sighting) { visit(sighting.row); });
    history.close();
}

// Until the next apply, the target need not match a changed view.
bool ViewTable::lock_state()
{
    if (!flow_.progress.loaded || is_redefined() ||
        flow_.captures.find([](const Capture &capture) { return !capture::is_mirrored(capture); }) != nullptr)
        return false;
    lock_tables();
    return true;
}

// The state at the checkpoint, which no pending change has reached.
void ViewTable::yield_state(Reading &reading, Comparison &comparison)
{
    with_view_settings([&] { survey(reading, flow_.checkpoint().applied(), std::nullopt, comparison); });
}

std::optional<Pass> ViewTable::begin_repair()
{
    lock_tables();
    return correcting_pass;
}

} // namespace

const Kind view_table_kind{{"table", SourceKind::Captured | SourceKind::InOrder | SourceKind::View},
                           open_as<ViewTable>};

} // namespace cdc::source
