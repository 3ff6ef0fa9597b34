#include "history/times.h"

#include "model/lateness.h"
#include "model/open_ends.h"
#include "pg/arguments.h"
#include "pg/session.h"

namespace cdc::history {
namespace {

pg::Type exact_type(pg::Type instant)
{
    return pg::is_date_or_time(instant.oid) ? pg::plain_type(instant.oid == DATEOID ? TIMESTAMPOID : instant.oid)
                                            : instant;
}

} // namespace

Times::Times(const Layout &layout, const Request &request)
    : type_(exact_type(layout.instant_type())), comparator_(pg::make_comparator(type_))
{
    const pg::Type instant = layout.instant_type();
    if (type_ != instant)
        rounding_ = make<pg::Cast>(type_, instant);

    if (const std::optional<Datum> limit = start_of_open_ends(type_.oid))
        limits_.push(*limit);
    else if (type_.oid == NUMERICOID || type_.oid == FLOAT4OID || type_.oid == FLOAT8OID)
        limits_.push(pg::from_text("Infinity", pg::plain_type(type_.oid)));
    if (layout.open_end)
        limits_.push(pg::Cast(instant, type_).convert(*layout.open_end).value);

    if (request.open_end != nullptr)
        pg::reading_value("open_end", instant, [&] { open_end_ = pg::from_text(request.open_end, type_); });
    const char *gap =
        request.end_gap != nullptr || request.format == nullptr ? request.end_gap : request.format->end_gap;
    if (gap != nullptr)
        read_gap(read_distance(layout.flow, gap, "end_gap", layout.flow.options.valid_from_column, instant.oid));
}

void Times::read_gap(const char *text)
{
    const bool is_time = pg::is_date_or_time(type_.oid);
    const pg::Type type = pg::plain_type(is_time ? INTERVALOID : NUMERICOID);
    gap_ = pg::from_text(text, type);
    if (!is_time)
        to_numeric_ = make<pg::Cast>(type_, type);
}

bool Times::is_beyond_all(Datum time) const
{
    return limits_.find([&](Datum limit) { return compare(time, limit) >= 0; }) != nullptr;
}

// '2999-12-31' also stands for the last second of that day. A value such as 0 stands only for itself.
bool Times::means_open(Datum end, Datum start) const
{
    const int order = open_end_ ? compare(end, *open_end_) : -1;
    return is_beyond_all(end) || order == 0 || (order > 0 && compare(*open_end_, start) > 0);
}

int Times::compare_after_gap(Datum end, Datum time) const
{
    if (!gap_)
        return compare(end, time);
    if (to_numeric_ == nullptr)
        return compare(DirectFunctionCall2(type_.oid == TIMESTAMPOID ? timestamp_pl_interval : timestamptz_pl_interval,
                                           end, *gap_),
                       time);
    const Datum sum = DirectFunctionCall2(numeric_add, to_numeric_->convert(end).value, *gap_);
    return DatumGetInt32(DirectFunctionCall2(numeric_cmp, sum, to_numeric_->convert(time).value));
}

} // namespace cdc::history
