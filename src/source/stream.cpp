#include "source/stream.h"

#include "capture/rewind.h"
#include "pg/json.h"
#include "source/change_batch.h"
#include "target/tables.h"
#include "target/writer.h"

namespace cdc::source {
namespace {

constexpr int operation_column = 3;
constexpr int is_update_column = 4;
constexpr int first_value_column = 5;

// The target's columns. For those of the source, the position is that in the change table.
Vec<pg::Field> written_columns(const Flow &flow, const Offer &offer)
{
    Vec<pg::Field> columns;
    for (const Role *role : added_roles(flow.options))
        columns.push({role->key, pg::plain_type(role->type(flow.options)), -1});
    for (const FlowColumn &column : flow.columns) {
        const Offered &offered = *offer.find(column.id);
        if (column.held() && offered.position >= 0)
            columns.push({column.target_name, offered.type, offered.position});
    }
    return columns;
}

Vec<pg::Field> origins_of(const Vec<pg::Field> &columns)
{
    Vec<pg::Field> origins;
    for (const pg::Field &column : columns)
        origins.push({column.name, column.type, origins.size()});
    return origins;
}

Datum as_json(const Vec<pg::Field> &columns, TupleTableSlot *event)
{
    Vec<pg::Field> placed;
    for (const pg::Field &column : columns)
        placed.push({column.name, column.type, placed.size()});
    return pg::JsonShape(placed).convert(event->tts_values, event->tts_isnull);
}

} // namespace

Stream::Stream(Flow &flow, const Offer &offer, Snapshot snapshot)
    : flow_(flow), snapshot_(snapshot), columns_(written_columns(flow, offer)), rows_(pg::types_of(columns_)),
      room_(flow.target(), origins_of(columns_)),
      rejects_(flow), operations_{CStringGetTextDatum("delete"), CStringGetTextDatum("insert")}
{
}

void Stream::add(TupleTableSlot *row, const std::array<Datum, 3> &stamp, bool inserts, bool is_update)
{
    TupleTableSlot *event = rows_.begin();
    for (int i = 0; i < operation_column; i++)
        pg::set_value(event, i, stamp[i]);
    pg::set_value(event, operation_column, operations_[inserts ? 1 : 0]);
    pg::set_value(event, is_update_column, BoolGetDatum(is_update));
    for (int i = first_value_column; i < columns_.size(); i++)
        pg::set_value(event, i, row->tts_values[columns_[i].position], row->tts_isnull[columns_[i].position]);

    const auto value = [&](int column) { return NullableDatum{event->tts_values[column], event->tts_isnull[column]}; };
    if (const char *misfit = room_.misfit(value))
        rejects_.add(as_json(columns_, event), misfit);
    else
        rows_.add();
}

void Stream::read_initial_rows(const Vec<Oid> &leaves, TimestampTz now)
{
    const Version version = flow_.progress.checkpoint.version.value_or(0);
    const std::optional<capture::Pending> next = capture::first_change_after(flow_.change_table(), version, snapshot_);
    const TimestampTz time = next ? std::min(now, next->time - 1) : now;
    capture::scan_source_at(flow_.captured(), leaves, version, snapshot_, [&](TupleTableSlot *row, int64) {
        add(row, {Int64GetDatum(version), TimestampTzGetDatum(time), Int64GetDatum(++events_)}, true, false);
    });
}

bool Stream::read_changes(Version horizon, std::optional<int64> batch_size)
{
    return scan_batch(flow_, flow_.progress, horizon, batch_size, snapshot_, [&](capture::Change change) {
        const capture::ChangeType type = change.type();
        const Datum *values = change.row->tts_values;
        events_ += is_event(flow_, change) ? 1 : 0;
        add(change.row,
            {values[capture::version_column], values[capture::timestamp_column], values[capture::ordinal_column]},
            change.adds(), type == capture::ChangeType::Preimage || type == capture::ChangeType::Postimage);
    });
}

void Stream::write(int64 batch_id, Counts &counts)
{
    const int64 count = rows_.count();
    const int64 written = rows_.feed(pg::Sql() << "INSERT INTO " << pg::Table{flow_.target()} << " ("
                                               << pg::name_list(pg::names_of(columns_)) << ") SELECT * FROM r");
    target::require_all_written(flow_, written, count);
    counts.events = events_;
    counts.inserted = count;
    counts.rejected = rejects_.write(batch_id, 0);
}

} // namespace cdc::source
