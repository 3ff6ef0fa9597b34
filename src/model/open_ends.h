// How histories made elsewhere say that a version has no end.
#pragma once

#include "pg/types.h"

namespace cdc {

// Any date or time from this one on. It is a day before the year 9999, so that the time zone does not matter.
inline std::optional<Datum> start_of_open_ends(Oid type)
{
    return pg::is_date_or_time(type) ? std::optional(pg::from_text("9998-12-31 00:00+00", pg::plain_type(type)))
                                     : std::nullopt;
}

} // namespace cdc
