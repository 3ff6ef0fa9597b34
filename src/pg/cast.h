// Turning values of one type into another's.
#pragma once

#include "pg/types.h"

namespace cdc::pg {

// Whether ALTER TABLE converts a column without USING.
bool can_assign(Oid from, Oid to);
bool has_cast(Oid from, Oid to);
// Whether a value must be converted before it can be stored as, or read as, the other type.
bool needs_cast(Type from, Type to);

// By a cast, or else through text. As in ALTER TABLE, a number is rounded and a text that is too long is refused.
Node *cast_to(Node *value, Type to);

// The same, for many values.
class Cast {
public:
    Cast(Type from, Type to);

    // The result is in the current memory context.
    NullableDatum convert(Datum value) const;

private:
    TupleTableSlot *input_;
    ExprContext *context_;
    ExprState *state_;
};

// The values of the settings on which a cast may depend, such as the time zone. Empty stands for the present ones.
using CastSettings = Span<const char *>;

// The session's, with another time zone if one is given.
CastSettings cast_settings(const char *time_zone = nullptr);
void with_cast_settings(CastSettings settings, Action body);

// Whether one is timestamp and the other timestamptz.
bool adds_or_drops_zone(Oid from, Oid to);
// Whether it means the same as a setting and after AT TIME ZONE, which an abbreviation or an offset may not.
bool is_zone_name(const char *zone);

// NULL for null, and for a text that is no value of the type.
NullableDatum from_text_or_null(const char *text, Type type);
// For a value that is kept as text, or null.
const char *converted_text(const char *text, Type from, Type to, CastSettings settings);

} // namespace cdc::pg
