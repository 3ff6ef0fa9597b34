#include "pg/distance.h"

#include "pg/spi.h"

namespace cdc::pg {

Datum subtract(Datum value, Type type, const char *distance)
{
    const Type step = plain_type(distance_type(type.oid));
    const Type result_type = plain_type(type.oid);
    Sql sql;
    if (type.oid == DATEOID) {
        // Rounded up, as no date lies within a part of a day. Dates go further than timestamps.
        sql << "SELECT (least($1, date '294276-01-01') - $2 + interval '1 day -1 microsecond')::date";
    } else if (const int64 least = least_integer(type.oid); least != 0) {
        sql << "SELECT greatest($1::numeric - $2, " << least << ")::" << result_type;
    } else {
        sql << "SELECT ($1 - $2)::" << result_type;
    }
    return query_value(sql, {{type.oid, value}, {step.oid, from_text(distance, step)}}).value_or(value);
}

} // namespace cdc::pg
