#include "source/change_log.h"

#include "source/captured.h"

namespace cdc::source {
namespace {

using capture::Change;
using capture::ChangeType;

class ChangeLog final : public CapturedSource {
public:
    using CapturedSource::CapturedSource;

    Checkpoint read(Reading &reading) override;

private:
    // Changes are copied as they are, so a lost column needs no pass of its own.
    Version end_of_pass(const Offer &) const override { return horizon_->version; }

    // The rows at the checkpoint must come before every change.
    TimestampTz time_of_initial_rows(Snapshot snapshot) const
    {
        const std::optional<capture::Pending> next =
            capture::first_change_after(capture().change_table, flow_.checkpoint().applied(), snapshot);
        return next ? std::min(horizon_->time, next->time - 1) : horizon_->time;
    }
};

Checkpoint ChangeLog::read(Reading &reading)
{
    Sieve sieve(reading, captured_input(reading.layout));
    std::array<Datum, stamp_width> stamp{};
    const std::array<bool, stamp_width> nulls{};
    const auto give = [&](TupleTableSlot *row, bool adds) {
        sieve.extract(row, 0);
        reading.sink.take_one({adds ? scd::Operation::Upsert : scd::Operation::Delete, sieve.event().values,
                               row_of(stamp.data(), nulls.data()), std::nullopt});
    };

    Checkpoint reached = flow_.checkpoint();
    if (!flow_.progress.loaded) {
        stamp[stamp_version] = Int64GetDatum(reached.applied());
        stamp[stamp_time] = TimestampTzGetDatum(time_of_initial_rows(reading.snapshot));
        scan_rows_at(reached.applied(), reading.snapshot, [&](TupleTableSlot *row, int64) {
            stamp[stamp_ordinal] = Int64GetDatum(++reading.events);
            give(row, true);
        });
        return reached;
    }

    scan_pass(reading, reached, [&](Change change) {
        const ChangeType type = change.type();
        stamp[stamp_version] = Int64GetDatum(change.version());
        stamp[stamp_time] = TimestampTzGetDatum(change.time());
        stamp[stamp_ordinal] = change.row->tts_values[capture::ordinal_column];
        stamp[stamp_is_update] = BoolGetDatum(type == ChangeType::Preimage || type == ChangeType::Postimage);
        reading.events += is_event(change) ? 1 : 0;
        give(change.row, change.adds());
    });
    return reached;
}

} // namespace

// The catalog and its views call a stream's source a table.
const Kind change_log_kind{{"table", SourceKind::Captured | SourceKind::InOrder}, open_as<ChangeLog>};

} // namespace cdc::source
