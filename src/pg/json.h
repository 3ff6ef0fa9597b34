// Rows as jsonb objects, and back.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

class JsonShape {
public:
    explicit JsonShape(Span<Field> fields);

    // Never fails on a value: a row that jsonb refuses, as for a \u0000 in a json column, has its values as text.
    Datum convert(const Datum *values, const bool *nulls) const;

private:
    Datum convert_as(TupleDesc shape, const Datum *values, const bool *nulls) const;

    Span<Field> fields_;
    TupleDesc typed_;
    TupleDesc textual_;
};

// Builds an object. A member replaces an earlier one with its key. Keys and values must last until finish.
class JsonBuilder {
public:
    JsonBuilder() { pushJsonbValue(&state_, WJB_BEGIN_OBJECT, nullptr); }

    void add(const char *key, JsonbValue value);
    // Null gives JSON's null.
    void add_string(const char *key, const char *string);
    Datum finish();

private:
    JsonbParseState *state_ = nullptr;
};

// Returns false if the jsonb is no object.
bool for_each_member(Datum object, Callback<void(const char *key, const JsonbValue &)> visit);

// The elements of an array, or else the value itself.
void for_each_element(Datum jsonb, Callback<void(const JsonbValue &)> visit);
// Null if `object` is null or no object, or lacks the key.
const JsonbValue *member_of(const JsonbValue *object, const char *key);
const JsonbValue *as_json_value(Datum jsonb);

Datum as_jsonb(JsonbValue value);
// Null unless it is a string.
const char *string_of(const JsonbValue &value);

// As jsonb_populate_record reads a value into a column.
NullableDatum from_json(const JsonbValue &value, Type type);

} // namespace cdc::pg
