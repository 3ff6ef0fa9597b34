#include "pg/array.h"

namespace cdc::pg {
namespace {

void for_each_element(Datum array, Callback<void(Datum, bool)> visit)
{
    ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(array), 0, nullptr);
    Datum value = 0;
    for (bool null = false; array_iterate(elements, &value, &null);)
        visit(value, null);
    array_free_iterator(elements);
}

Datum make_array_of(Oid type, int count, Callback<NullableDatum(int)> element)
{
    ArrayBuildState *array = initArrayResult(type, CurrentMemoryContext, false);
    for (int i = 0; i < count; i++) {
        const NullableDatum cell = element(i);
        accumArrayResult(array, cell.value, cell.isnull, type, CurrentMemoryContext);
    }
    return makeArrayResult(array, CurrentMemoryContext);
}

} // namespace

Vec<const char *> texts_of(Datum array)
{
    Vec<const char *> texts;
    for_each_element(array, [&](Datum value, bool null) { texts.push(null ? nullptr : TextDatumGetCString(value)); });
    return texts;
}

Datum text_array(Span<const char *> texts)
{
    return make_array_of(TEXTOID, texts.size(), [&](int i) {
        return texts[i] != nullptr ? NullableDatum{CStringGetTextDatum(texts[i]), false} : NullableDatum{0, true};
    });
}

Vec<int32> integers_of(Datum array)
{
    Vec<int32> integers;
    for_each_element(array, [&](Datum value, bool null) {
        if (!null)
            integers.push(DatumGetInt32(value));
    });
    return integers;
}

Datum integer_array(Span<int32> integers)
{
    return make_array_of(INT4OID, integers.size(), [&](int i) {
        return NullableDatum{Int32GetDatum(integers[i]), false};
    });
}

} // namespace cdc::pg
