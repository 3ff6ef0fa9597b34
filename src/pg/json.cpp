#include "pg/json.h"

#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::pg {
namespace {

TupleDesc record_of(Span<Field> fields, bool as_text)
{
    TupleDesc shape = CreateTemplateTupleDesc(fields.size());
    for (int i = 0; i < fields.size(); i++)
        TupleDescInitEntry(shape, static_cast<AttrNumber>(i + 1), fields[i].name,
                           as_text ? TEXTOID : fields[i].type.oid, -1, 0);
    return BlessTupleDesc(shape);
}

JsonbValue as_string(const char *string)
{
    JsonbValue value{};
    value.type = string != nullptr ? jbvString : jbvNull;
    value.val.string.val = const_cast<char *>(string);
    value.val.string.len = string != nullptr ? static_cast<int>(strlen(string)) : 0;
    return value;
}

} // namespace

JsonShape::JsonShape(Span<Field> fields)
    : fields_(fields), typed_(record_of(fields, false)), textual_(record_of(fields, true))
{
}

Datum JsonShape::convert(const Datum *values, const bool *nulls) const
{
    Datum json = 0;
    if (attempt([&] { json = convert_as(typed_, values, nulls); }) != nullptr)
        json = convert_as(textual_, values, nulls);
    return json;
}

Datum JsonShape::convert_as(TupleDesc shape, const Datum *values, const bool *nulls) const
{
    Vec<Datum> datums;
    Vec<bool> datum_nulls;
    for (const Field &field : fields_) {
        const Datum value = values[field.position];
        const bool as_text = !datum_nulls.push(nulls[field.position]) && shape == textual_;
        datums.push(as_text ? CStringGetTextDatum(to_text(value, field.type.oid)) : value);
    }
    const Datum record = HeapTupleGetDatum(heap_form_tuple(shape, datums.begin(), datum_nulls.begin()));
    return from_text(TextDatumGetCString(DirectFunctionCall1(row_to_json, record)), plain_type(JSONBOID));
}

void JsonBuilder::add(const char *key, JsonbValue value)
{
    JsonbValue name = as_string(key);
    pushJsonbValue(&state_, WJB_KEY, &name);
    pushJsonbValue(&state_, WJB_VALUE, &value);
}

void JsonBuilder::add_string(const char *key, const char *string)
{
    add(key, as_string(string));
}

Datum JsonBuilder::finish()
{
    return JsonbPGetDatum(JsonbValueToJsonb(pushJsonbValue(&state_, WJB_END_OBJECT, nullptr)));
}

bool for_each_member(Datum object, Callback<void(const char *key, const JsonbValue &)> visit)
{
    Jsonb *json = DatumGetJsonbP(object);
    if (!JB_ROOT_IS_OBJECT(json))
        return false;
    JsonbIterator *walk = JsonbIteratorInit(&json->root);
    JsonbValue item;
    const char *key = nullptr;
    for (JsonbIteratorToken token; (token = JsonbIteratorNext(&walk, &item, true)) != WJB_DONE;) {
        if (token == WJB_KEY)
            key = string_of(item);
        else if (token == WJB_VALUE)
            visit(key, item);
    }
    return true;
}

void for_each_element(Datum jsonb, Callback<void(const JsonbValue &)> visit)
{
    Jsonb *json = DatumGetJsonbP(jsonb);
    if (!JB_ROOT_IS_ARRAY(json)) {
        visit(*as_json_value(JsonbPGetDatum(json)));
        return;
    }
    JsonbIterator *walk = JsonbIteratorInit(&json->root);
    JsonbValue item;
    for (JsonbIteratorToken token; (token = JsonbIteratorNext(&walk, &item, true)) != WJB_DONE;) {
        if (token == WJB_ELEM)
            visit(item);
    }
}

const JsonbValue *member_of(const JsonbValue *object, const char *key)
{
    if (object == nullptr || object->type != jbvBinary || !JsonContainerIsObject(object->val.binary.data))
        return nullptr;
    return getKeyJsonValueFromContainer(object->val.binary.data, key, static_cast<int>(strlen(key)), nullptr);
}

const JsonbValue *as_json_value(Datum jsonb)
{
    auto *value = make<JsonbValue>();
    JsonbToJsonbValue(DatumGetJsonbP(jsonb), value);
    return value;
}

Datum as_jsonb(JsonbValue value)
{
    return JsonbPGetDatum(JsonbValueToJsonb(&value));
}

const char *string_of(const JsonbValue &value)
{
    return value.type == jbvString ? pnstrdup(value.val.string.val, value.val.string.len) : nullptr;
}

NullableDatum from_json(const JsonbValue &value, Type type)
{
    if (value.type == jbvNull)
        return {0, true};
    const bool is_json = type.oid == JSONOID || type.oid == JSONBOID;
    if (value.type == jbvString && !is_json)
        return {from_text(string_of(value), type), false};
    const Datum json = as_jsonb(value);
    if (value.type != jbvBinary || is_json)
        return {from_text(to_text(json, JSONBOID), type), false};
    const std::optional<Datum> result =
        query_value(Sql() << "SELECT v FROM pg_catalog.jsonb_to_record(pg_catalog.jsonb_build_object('v', $1)) r (v "
                          << type << ")",
                    {{JSONBOID, json}});
    return {result.value_or(0), !result};
}

} // namespace cdc::pg
