#include "source/transactions.h"

#include "scd/state.h"
#include "source/captured.h"
#include "source/reconcile.h"

namespace cdc::source {
namespace {

using capture::Change;
using capture::ChangeType;
using scd::Operation;

Vec<int> all_positions(int count)
{
    Vec<int> positions;
    for (int i = 0; i < count; i++)
        positions.push(i);
    return positions;
}

} // namespace

TransactionEvents::TransactionEvents(Reading &reading, Checkpoint &reached, bool keys_repeat)
    : reading_(reading), layout_(reading.layout), reached_(reached), keys_repeat_(keys_repeat),
      sieve_(reading, captured_input(layout_)),
      sorter_(layout_, EventSorter::Order::Arrival,
              {pg::plain_type(TIMESTAMPTZOID), pg::plain_type(TIDOID), pg::plain_type(TIDOID)}),
      time_column_(sorter_.extra_start()), removed_column_(time_column_ + 1), bad_column_(time_column_ + 2),
      scratch_(pg::make_slot(sorter_.shape())), survivors_(sorter_.shape(), all_positions(layout_.width())),
      old_key_(layout_.value_columns()), change_table_(table_open(layout_.offer.table, NoLock)),
      fetched_(table_slot_create(change_table_, nullptr)), cause_(layout_.rules.cause(layout_.cells))
{
}

void TransactionEvents::put(const scd::Event &event, const ItemPointerData *removed, const ItemPointerData *bad)
{
    TupleTableSlot *row = sorter_.begin(event, arrival_++);
    pg::set_value(row, time_column_, TimestampTzGetDatum(time_));
    pg::set_value(row, removed_column_, PointerGetDatum(removed), removed == nullptr);
    pg::set_value(row, bad_column_, PointerGetDatum(bad), bad == nullptr);
    sorter_.commit();
}

void TransactionEvents::put_removal(scd::Row key, const ItemPointerData &place)
{
    put({Operation::Vanish, key, {}, std::nullopt, false, nullptr, sieve_.event().cause}, &place, nullptr);
}

void TransactionEvents::add(Change change)
{
    if (std::exchange(version_, change.version()) != change.version())
        time_ = reached_.advance_clock(change.time());

    const ChangeType type = change.type();
    const ItemPointerData &place = change.row->tts_tid;
    reading_.events += type != ChangeType::Preimage ? 1 : 0;
    if (type == ChangeType::Preimage || type == ChangeType::Delete) {
        sieve_.extract(change.row, 0);
        if (sieve_.has_key() && type == ChangeType::Delete) {
            put_removal(sieve_.event().values, place);
        } else if (sieve_.has_key()) {
            layout_.copy_key(sieve_.event().values, old_key_);
            preimage_ = place;
        }
        return;
    }

    const bool bad = sieve_.judge(change.row, TimestampTzGetDatum(time_)) == Verdict::Bad;
    std::optional<ItemPointerData> replaced = std::exchange(preimage_, std::nullopt);
    if (replaced && (!sieve_.has_key() || layout_.compare_keys(old_key_.row(), sieve_.event().values) != 0)) {
        put_removal(old_key_.row(), *replaced);
        replaced.reset();
    }
    if (sieve_.has_key())
        put(sieve_.event(), replaced ? &*replaced : nullptr, bad ? &place : nullptr);
    else
        sieve_.reject(change.row);
}

TupleTableSlot *TransactionEvents::fetch(Datum place)
{
    if (!table_tuple_fetch_row_version(change_table_, reinterpret_cast<ItemPointer>(DatumGetPointer(place)),
                                       reading_.snapshot, fetched_))
        elog(ERROR, "a change that was just read is no longer visible");
    slot_getallattrs(fetched_);
    return fetched_;
}

// Whether a change makes a difference after the earlier ones of its transaction.
bool TransactionEvents::is_cause(const scd::Event &change)
{
    if (survivors_.empty())
        return true;
    const scd::Event earlier = sorter_.event_of(survivors_.last());
    if (change.operation == Operation::Vanish && survivors_.count() > 1)
        return false;
    if (earlier.operation != Operation::Upsert || change.operation != Operation::Upsert)
        return earlier.operation == Operation::Upsert || change.operation == Operation::Upsert;
    return scd::causes_change(layout_.rules, layout_.cells, earlier.values, change.values);
}

// Leaves the key's rows in survivors_. Returns whether a row that the key had before the transaction may be gone.
bool TransactionEvents::take_transaction(TimestampTz time)
{
    bool removed = false;
    if (!keys_repeat_)
        survivors_.clear();
    for (TupleTableSlot *row;
         (row = sorter_.peek()) != nullptr && DatumGetTimestampTz(row->tts_values[time_column_]) == time;
         sorter_.pop()) {
        if (layout_.rules.keeps_causes && is_cause(sorter_.event_of(row)))
            cause_.assign(sorter_.event_of(row).cause);
        if (!row->tts_isnull[removed_column_]) {
            if (!survivors_.empty()) {
                sieve_.extract(fetch(row->tts_values[removed_column_]), 0);
                std::copy_n(sieve_.event().values.values, layout_.width(), scratch_->tts_values);
                std::copy_n(sieve_.event().values.nulls, layout_.width(), scratch_->tts_isnull);
            }
            const bool was_original = !survivors_.remove(scratch_);
            originals_ -= was_original && originals_ > 0 ? 1 : 0;
            removed = removed || was_original || keys_repeat_;
        }
        if (sorter_.event_of(row).operation != Operation::Vanish)
            survivors_.add(row);
    }
    return removed;
}

const scd::Event *TransactionEvents::next()
{
    while (TupleTableSlot *first = sorter_.peek()) {
        const Datum time = first->tts_values[time_column_];
        const bool removed = take_transaction(DatumGetTimestampTz(time));
        if (keys_repeat_ && (originals_ > 0 || survivors_.count() > 1))
            continue;

        if (survivors_.empty()) {
            if (!removed)
                continue;
            pg::begin_row(scratch_);
            pg::set_value(scratch_, layout_.width(), time, !layout_.sequence.empty());
            event_ = {Operation::Vanish,
                      sorter_.key(),
                      row_of(scratch_->tts_values, scratch_->tts_isnull, layout_.width()),
                      {}};
        } else if (TupleTableSlot *last = survivors_.last(); last->tts_isnull[bad_column_]) {
            // It may be from an earlier transaction.
            if (layout_.sequence.empty())
                pg::set_value(last, layout_.width(), time);
            event_ = sorter_.event_of(last);
            reading_.newest.note(event_);
        } else {
            with_scratch_memory([&] {
                sieve_.judge(fetch(last->tts_values[bad_column_]), time);
                sieve_.reject(fetched_);
            });
            continue;
        }
        event_.cause = cause_.row();
        event_.observed = as_observed(layout_, DatumGetTimestampTz(time));
        return &event_;
    }
    return nullptr;
}

void TransactionEvents::fold()
{
    sorter_.for_each_key(reading_.sink, [&] {
        survivors_.clear();
        for (originals_ = 0;
             sorter_.peek() != nullptr && sorter_.event_of(sorter_.peek()).operation == Operation::Touch; sorter_.pop())
            originals_++;
        if (sorter_.peek() != nullptr)
            reading_.sink.take(sorter_.key(), *this);
    });
    ExecDropSingleTupleTableSlot(fetched_);
    table_close(change_table_, NoLock);
}

} // namespace cdc::source
