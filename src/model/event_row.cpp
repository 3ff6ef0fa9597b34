#include "model/event_row.h"

namespace cdc {

Vec<pg::Type> event_row_types(const Layout &layout)
{
    Vec<pg::Type> types;
    types.append(layout.types);
    types.push(pg::plain_type(CHAROID));
    if (layout.flow.options.update_list)
        types.push(pg::plain_type(BYTEAOID));
    else if (layout.rules.keeps_causes)
        types.push(pg::plain_type(JSONBOID));
    return types;
}

void put_event(const Layout &layout, const scd::Event &event, TupleTableSlot *row)
{
    const int width = layout.width();
    if (event.operation == scd::Operation::Vanish || event.operation == scd::Operation::Touch) {
        for (const int key : layout.keys)
            pg::set_value(row, key, event.values.values[key]);
    } else {
        std::copy_n(event.values.values, width, row->tts_values);
        std::copy_n(event.values.nulls, width, row->tts_isnull);
    }
    for (int i = 0; event.sequence && i < layout.rules.sequence_count; i++)
        pg::set_value(row, width + i, event.sequence.values[i], event.sequence.nulls[i]);
    pg::set_value(row, layout.types.size(), CharGetDatum(static_cast<char>(event.operation)));
    if (event.cause)
        pg::set_value(row, layout.types.size() + 1, event.cause.values[0], event.cause.nulls[0]);
    if (event.omitted != nullptr)
        pg::set_value(row, layout.types.size() + 1,
                      PointerGetDatum(cstring_to_text_with_len(reinterpret_cast<const char *>(event.omitted), width)));
}

scd::Event event_in(const Layout &layout, TupleTableSlot *row)
{
    const int operation = layout.types.size();
    scd::Event event{static_cast<scd::Operation>(DatumGetChar(row->tts_values[operation])),
                     row_of(row->tts_values, row->tts_isnull), row_of(row->tts_values, row->tts_isnull, layout.width()),
                     std::nullopt};
    if (layout.flow.options.update_list && !row->tts_isnull[operation + 1])
        event.omitted = reinterpret_cast<const bool *>(VARDATA_ANY(DatumGetPointer(row->tts_values[operation + 1])));
    if (layout.rules.keeps_causes)
        event.cause = row_of(row->tts_values, row->tts_isnull, operation + 1);
    return event;
}

} // namespace cdc
