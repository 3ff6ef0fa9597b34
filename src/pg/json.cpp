#include "pg/json.h"

#include "pg/session.h"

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

} // namespace cdc::pg
