#include "capture/time_travel.h"

#include "capture/rewind.h"
#include "capture/survivors.h"
#include "capture/track.h"
#include "capture/versions.h"
#include "catalog/store.h"
#include "pg/cast.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/sorter.h"

namespace cdc::capture {
namespace {

// Where one of the source's columns lies in the change table.
int captured_position(const Capture &capture, const Vec<CaptureColumn> &columns, const char *name)
{
    const CaptureColumn *column = columns.find(
        [&](const CaptureColumn &c) { return c.state == ColumnState::Live && same_text(c.source_name, name); });
    if (column == nullptr)
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("column \"%s\" of %s is not captured, so its past is not known", name,
                      pg::qualified_name(capture.source)),
             "Call cdc_scd.track() with that column. Versions from then on will be available.");
    return position_of(capture, *column);
}

Vec<int> key_positions(const Capture &capture)
{
    const Vec<const char *> key = OidIsValid(capture.source) ? pg::primary_key_of(capture.source) : Vec<const char *>{};
    if (key.empty())
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("the source of %s has no primary key", pg::qualified_name(capture.change_table)),
             "Add one, or read the change table itself.");
    const Vec<CaptureColumn> columns = catalog::select<CaptureColumn>("pkey", capture.id);
    Vec<int> positions;
    for (const char *name : key)
        positions.push(captured_position(capture, columns, name));
    return positions;
}

// Takes changes sorted by key and then by commit order, and gives one row for each key that differs in the end.
class Netter {
public:
    Netter(const Capture &capture, const Vec<int> &key, Callback<void(TupleTableSlot *)> emit)
        : result_(make_change_slot(capture.change_table)), key_(key), positions_(live_positions(capture)), emit_(emit),
          survivors_(result_->tts_tupleDescriptor, positions_), last_(holder()), original_(holder()), removed_(holder())
    {
        const Vec<pg::Type> types = pg::types_of(result_->tts_tupleDescriptor);
        for (const int position : key)
            comparators_.push(pg::make_comparator(types[position]));
    }

    void add(TupleTableSlot *row)
    {
        if (!TTS_EMPTY(last_) && !same_key(row))
            finish_key();
        if (TTS_EMPTY(last_))
            keep(last_, row);

        if (Change{row}.adds()) {
            survivors_.add(row);
            return;
        }
        keep(removed_, row);
        if (!survivors_.remove(row))
            keep(original_, row);
    }

    void finish_key()
    {
        const bool existed = !TTS_EMPTY(original_);
        if (survivors_.empty() && existed)
            emit(removed_, ChangeType::Delete);
        else if (!survivors_.empty() && !existed)
            emit(survivors_.last(), ChangeType::Insert);
        else if (existed && !pg::identical_at(survivors_.last(), original_, positions_))
            emit(survivors_.last(), ChangeType::Postimage);
        survivors_.clear();
        ExecClearTuple(last_);
        ExecClearTuple(original_);
    }

private:
    TupleTableSlot *holder() const
    {
        return MakeSingleTupleTableSlot(result_->tts_tupleDescriptor, &TTSOpsMinimalTuple);
    }

    static void keep(TupleTableSlot *holder, TupleTableSlot *row) { slot_getallattrs(ExecCopySlot(holder, row)); }

    bool same_key(TupleTableSlot *row) const
    {
        for (int i = 0; i < key_.size(); i++) {
            const int at = key_[i];
            if (ApplySortComparator(row->tts_values[at], row->tts_isnull[at], last_->tts_values[at],
                                    last_->tts_isnull[at], comparators_[i]) != 0)
                return false;
        }
        return true;
    }

    void emit(TupleTableSlot *row, ChangeType type)
    {
        pg::begin_row(result_);
        pg::share_values(row, result_, result_->tts_tupleDescriptor->natts);
        pg::set_value(result_, type_column, change_type_datum(type));
        emit_(result_);
    }

    TupleTableSlot *result_;
    Span<int> key_;
    Vec<int> positions_;
    Vec<SortSupport> comparators_;
    Callback<void(TupleTableSlot *)> emit_;
    Survivors survivors_;
    TupleTableSlot *last_;
    TupleTableSlot *original_;
    TupleTableSlot *removed_;
};

void emit_net_changes(const Capture &capture, VersionRange range, Snapshot snapshot,
                      Callback<void(TupleTableSlot *)> emit)
{
    const Vec<int> key = key_positions(capture);
    Vec<int> order;
    order.append(key);
    order.push(version_column);
    order.push(ordinal_column);

    TupleDesc shape = make_change_slot(capture.change_table)->tts_tupleDescriptor;
    pg::Sorter sorter(pg::types_of(shape), order);
    scan_changes(capture.change_table, range, snapshot, [&](Change change) {
        TupleTableSlot *row = sorter.begin();
        for (int i = 0; i < shape->natts; i++) {
            if (!TupleDescAttr(shape, i)->attisdropped)
                pg::set_value(row, i, change.row->tts_values[i], change.row->tts_isnull[i]);
        }
        sorter.add();
        return true;
    });

    Netter netter(capture, key, emit);
    MemoryContext scratch = new_context();
    while (TupleTableSlot *row = sorter.next())
        per_row(scratch, [&] { netter.add(row); });
    netter.finish_key();
    sorter.close();
}

} // namespace

void table_at(Oid source, Version version, Callback<void(TupleTableSlot *)> emit)
{
    require_readable(require_capture(source));
    pg::lock_existing(source, AccessShareLock);
    const Capture capture = require_capture(source);
    const Version newest = durable_horizon(capture.id);
    const Vec<Oid> leaves = lock_leaves(capture);

    const Vec<CaptureColumn> captured = catalog::select<CaptureColumn>("pkey", capture.id);
    const Vec<pg::Column> columns = pg::columns_of(source);
    Vec<int> positions;
    Vec<const pg::Cast *> narrowings;
    for (const pg::Column &column : columns) {
        const pg::Type stored = stored_type(capture, positions.push(captured_position(capture, captured, column.name)));
        narrowings.push(pg::needs_cast(stored, column.type) ? make<pg::Cast>(stored, column.type) : nullptr);
    }
    TupleTableSlot *result = pg::make_slot(lookup_rowtype_tupdesc_copy(get_rel_type_id(source), -1));

    pg::with_latest_snapshot([&](Snapshot snapshot) {
        require_version_within(capture, "version", version, oldest_known(capture, Need::Rows), newest);
        scan_source_at(capture, leaves, version, snapshot, [&](TupleTableSlot *row, int64) {
            pg::begin_row(result);
            for (int i = 0; i < columns.size(); i++) {
                NullableDatum cell = pg::cell_in(row, positions[i]);
                if (narrowings[i] != nullptr && !cell.isnull)
                    cell = narrowings[i]->convert(cell.value);
                pg::set_value(result, columns[i].position(), cell.value, cell.isnull);
            }
            emit(result);
        });
    });
}

void net_changes(Oid change_table, std::optional<Version> from, std::optional<Version> to,
                 Callback<void(TupleTableSlot *)> emit)
{
    require_all_rows(change_table);
    pg::lock_existing(change_table, AccessShareLock);
    const std::optional<Capture> capture = catalog::find<Capture>("by_change_table", change_table);
    if (!capture)
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is not a change table", pg::qualified_name(change_table)),
             "Pass NULL::<change table>. cdc_scd.captures lists them.");

    const Version newest = durable_horizon(capture->id);
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        const Version known = oldest_known(*capture, Need::Changes);
        // A range may be empty, as when a consumer asks for what follows the current version.
        if (from)
            require_version_within(*capture, "from_version", *from, known + 1, newest + 1);
        if (to)
            require_version_within(*capture, "to_version", *to, known, newest);
        if (from && to && *from > *to + 1)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("from_version " INT64_FORMAT " is after to_version " INT64_FORMAT, *from, *to),
                 "Give the older version first.");
        emit_net_changes(*capture, {from ? *from - 1 : known, to.value_or(newest)}, snapshot, emit);
    });
}

Version first_version_from(const Capture &capture, Cut cut, VersionRange final, Snapshot snapshot)
{
    const auto [known, newest] = final;
    const int gap = cut.is_inclusive ? 1 : 0;
    const std::optional<TimestampTz> purged = catalog::get<CapturePurge>(capture.id).purged_until;
    const TimestampTz oldest =
        std::max(capture.complete_since.value_or(DT_NOBEGIN), purged ? *purged + gap : DT_NOBEGIN);
    if (cut.time < oldest || cut.time > GetCurrentTimestamp())
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("%s %s is not available in %s: the range available is from the oldest, %s, to now", cut.argument,
                      pg::to_text(TimestampTzGetDatum(cut.time), TIMESTAMPTZOID),
                      pg::qualified_name(capture.change_table),
                      pg::to_text(TimestampTzGetDatum(oldest), TIMESTAMPTZOID)),
             cut.time < oldest ? "Earlier changes were purged, or are from before complete capture began."
                               : "Give a time in the past.",
             known < newest ? psprintf("That is versions " INT64_FORMAT " to " INT64_FORMAT ".", known + 1, newest)
                            : nullptr);

    // Times grow with versions, so each probe halves the range. Changes up to `before` do not come after the cut.
    Version before = known;
    std::optional<Version> first;
    for (Version limit = last_drawn(); before < limit;) {
        const Version middle = before + (limit - before) / 2;
        const std::optional<Pending> next = first_change_after(capture.change_table, middle, snapshot);
        if (next && next->time + gap <= cut.time) {
            before = next->version;
        } else {
            first = next ? std::optional(next->version) : first;
            limit = middle;
        }
    }
    // Past the newest, the caller finds that the answer is not final yet.
    return before > newest ? before + 1 : std::min(first.value_or(PG_INT64_MAX), newest + 1);
}

Version version_at(const Capture &capture, TimestampTz instant)
{
    pg::lock_existing(capture.change_table, AccessShareLock);
    const Version newest = durable_horizon(capture.id);
    Version version = 0;
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        const Version known = oldest_known(capture, Need::Changes);
        version = first_version_from(capture, {"instant", instant, false}, {known, newest}, snapshot) - 1;
        require_version_within(capture, "version", version, known, newest);
    });
    return version;
}

} // namespace cdc::capture
