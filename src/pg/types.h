// Column types: naming them, converting their values, and comparing them.
#pragma once

#include "pg/memory.h"

namespace cdc::pg {

struct Type {
    Oid oid = InvalidOid;
    int32 typmod = -1;
    Oid collation = InvalidOid;

    bool operator==(const Type &other) const
    {
        return oid == other.oid && typmod == other.typmod && collation == other.collation;
    }
    bool operator!=(const Type &other) const { return !(*this == other); }
};

// A type with its default collation.
Type plain_type(Oid oid);
// These, and then so many bigints.
Vec<Type> with_numbers(Span<Type> types, int count);
// A column's type, with a domain as its base type.
Type base_type(Form_pg_attribute column);

const char *type_name(Type type);
bool is_user_defined(Oid type);
// The type itself, and those of its elements, bounds and fields, however deep. Takes no lock.
void for_each_type_within(Oid type, Callback<void(Oid)> visit);
bool compares_by_bytes(Oid collation);
bool is_date_or_time(Oid type);
// Whether every value of `from` is a value of `to`, with the same meaning.
bool widens(Type from, Type to);
// Whether `to` has only some of the values of `from`, and refuses the rest rather than rounding them.
bool narrows(Type from, Type to);
// What a column that has values of one type must become in order to take those of another too.
Type holding_type(Type stored, Type wanted);
// A type like `wanted` that has room for the size of any value of `stored`, if there is one. Otherwise `wanted`.
Type roomy_type(Type stored, Type wanted);
// Whether a conversion neither refuses nor rounds any value.
bool keeps_all_values(Type from, Type to);
// Whether a value of one type can be read as a value of the other, and compares the same.
bool interchangeable(Oid a, Oid b);
// The smallest value of an integer type, or 0 for any other.
int64 least_integer(Oid type);
// The type of the difference between two values, or InvalidOid if there is none.
Oid distance_type(Oid type);

// The operator that sorts a type, or InvalidOid.
Oid less_than_operator(Oid type);
SortSupport make_comparator(Type type);
// Makes a comparator each time, so it is not for a loop over rows.
int compare(Datum a, Datum b, Type type);

const char *to_text(Datum value, Oid type);
Datum from_text(const char *text, Type type);
// A date is taken in the session's time zone.
Datum instant_as(TimestampTz instant, Type type);
// Negative, zero or positive as the time since `then` is less than, equal to or more than the interval.
int compare_age(TimestampTz then, TimestampTz now, const Interval &interval);
// Whether two values that are not NULL have the same bytes, however they are stored.
bool identical(Datum a, Datum b, bool by_value, int length);

} // namespace cdc::pg
