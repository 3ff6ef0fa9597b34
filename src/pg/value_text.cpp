#include "pg/value_text.h"

#include "pg/relation.h"

namespace cdc::pg {
namespace {

using Change = Callback<const char *(const char *, Oid)>;

// Changes the text of each simple value within a value. Containers are read as ones of text, since the simple values
// may not be valid until they are changed.
const char *map_leaves(const char *text, Oid type, Change change);

Datum map_part(Datum part, Oid type, Change change)
{
    return CStringGetTextDatum(map_leaves(TextDatumGetCString(part), type, change));
}

const char *map_array(const char *text, Oid element, Change change)
{
    ArrayType *array = DatumGetArrayTypeP(from_text(text, plain_type(TEXTARRAYOID)));
    Datum *items = nullptr;
    bool *nulls = nullptr;
    int count = 0;
    deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &items, &nulls, &count);
    for (int i = 0; i < count; i++)
        items[i] = nulls[i] ? 0 : map_part(items[i], element, change);
    return to_text(PointerGetDatum(construct_md_array(items, nulls, ARR_NDIM(array), ARR_DIMS(array), ARR_LBOUND(array),
                                                      TEXTOID, -1, false, TYPALIGN_INT)),
                   TEXTARRAYOID);
}

const char *map_record(const char *text, const Vec<Type> &fields, Change change)
{
    Vec<Type> texts;
    for (int i = 0; i < fields.size(); i++)
        texts.push(plain_type(TEXTOID));
    TupleDesc shape = BlessTupleDesc(make_descriptor(texts));
    HeapTupleHeader record = DatumGetHeapTupleHeader(from_text(text, {RECORDOID, shape->tdtypmod}));

    Datum *values = make_array<Datum>(fields.size());
    bool *nulls = make_array<bool>(fields.size());
    for (int i = 0; i < fields.size(); i++) {
        const Datum value = GetAttributeByNum(record, static_cast<AttrNumber>(i + 1), &nulls[i]);
        values[i] = nulls[i] ? 0 : map_part(value, fields[i].oid, change);
    }
    return to_text(HeapTupleGetDatum(heap_form_tuple(shape, values, nulls)), RECORDOID);
}

// Between its brackets, a range is written as a record of two fields.
const char *map_range(const char *text, Oid bound, Change change)
{
    if (same_text(text, "empty"))
        return text;
    const int inner = static_cast<int>(strlen(text)) - 2;
    const char *record = map_record(psprintf("(%.*s)", inner, text + 1), {{bound}, {bound}}, change);
    return psprintf("%c%.*s%c", text[0], static_cast<int>(strlen(record)) - 2, record + 1, text[inner + 1]);
}

const char *map_leaves(const char *text, Oid type, Change change)
{
    type = getBaseType(type);
    // An array of boxes has another delimiter.
    if (const Oid element = get_element_type(type); OidIsValid(element))
        return element != BOXOID ? map_array(text, element, change) : text;
    if (type_is_rowtype(type))
        return map_record(text, types_of(columns_of(get_typ_typrelid(type))), change);
    return type_is_range(type) ? map_range(text, get_range_subtype(type), change) : change(text, type);
}

} // namespace

const char *relabelled_text(const char *text, Oid type, Oid enum_type, const char *from, const char *to)
{
    bool found = false;
    const char *changed = map_leaves(text, type, [&](const char *label, Oid leaf) {
        const bool renamed = leaf == enum_type && same_text(label, from);
        found = found || renamed;
        return renamed ? to : label;
    });
    return found ? changed : text;
}

} // namespace cdc::pg
