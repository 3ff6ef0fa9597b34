#include "pg/json.h"

#include "pg/session.h"

namespace cdc::pg {
namespace {

TupleDesc record_of(Span<Column> columns, bool as_text)
{
    TupleDesc shape = CreateTemplateTupleDesc(columns.size());
    for (int i = 0; i < columns.size(); i++)
        TupleDescInitEntry(shape, static_cast<AttrNumber>(i + 1), columns[i].name,
                           as_text ? TEXTOID : columns[i].type.oid, -1, 0);
    return BlessTupleDesc(shape);
}

} // namespace

JsonShape::JsonShape(Span<Column> columns)
    : columns_(columns), typed_(record_of(columns, false)), textual_(record_of(columns, true))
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
    Vec<Datum> fields;
    Vec<bool> field_nulls;
    for (const Column &column : columns_) {
        const Datum value = values[column.number];
        const bool as_text = !field_nulls.push(nulls[column.number]) && shape == textual_;
        fields.push(as_text ? CStringGetTextDatum(to_text(value, column.type.oid)) : value);
    }
    const Datum record = HeapTupleGetDatum(heap_form_tuple(shape, fields.begin(), field_nulls.begin()));
    return from_text(TextDatumGetCString(DirectFunctionCall1(row_to_json, record)), plain_type(JSONBOID));
}

} // namespace cdc::pg
