#include "source/newest.h"

namespace cdc::source {

Newest::Newest(const Layout &layout)
    : type_(layout.instant_type()), column_(layout.rules.instant(layout.cells)),
      tracked_(!layout.sequence.empty() && OidIsValid(pg::distance_type(type_.oid))), value_(column_)
{
    if (tracked_ && layout.flow.progress.newest != nullptr)
        note(pg::from_text(layout.flow.progress.newest, type_));
}

void Newest::note(scd::Value instant)
{
    if ((!known_ || column_.compare_first(instant, value_.first()) > 0) && !is_endless(instant, type_.oid)) {
        value_.assign(instant);
        known_ = true;
    }
}

void Newest::store(Progress &progress) const
{
    if (known_)
        progress.newest = pg::to_text(value_.first(), type_.oid);
}

bool is_endless(Datum value, Oid type)
{
    switch (type) {
    case DATEOID:
        return DATE_IS_NOEND(DatumGetDateADT(value));
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return TIMESTAMP_IS_NOEND(DatumGetTimestamp(value));
    case FLOAT4OID:
    case FLOAT8OID:
    case NUMERICOID:
        return strpbrk(pg::to_text(value, type), "IN") != nullptr;
    default:
        return false;
    }
}

} // namespace cdc::source
