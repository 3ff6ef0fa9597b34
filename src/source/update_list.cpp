#include "source/update_list.h"

#include "pg/array.h"
#include "pg/error.h"

namespace cdc::source {

void require_list_type(const char *column, pg::Type type)
{
    if (type.oid != TEXTARRAYOID && type.oid != VARCHARARRAYOID)
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf("column \"%s\" in columns_to_update has type %s, and not text[]", column, pg::type_name(type)),
             "Give it that type, or read a view that converts it, as string_to_array does.");
}

UpdateList::UpdateList(const Layout &layout, Callback<int(ColumnId)> position_of)
    : layout_(layout), omitted_(make_array<bool>(layout.width()))
{
    const Offer &offer = layout.offer;
    const ColumnId id = layout.flow.options.update_list.value_or(ColumnId{});
    const Offered &list = *offer.live_heir_of(id);
    list_name_ = list.name;
    origins_.append(offer.origins_of(id));
    origins_.push({list.type, position_of(list.id), PG_INT64_MAX});

    for (const Offered &offered : offer.columns)
        add_name(offered.name, offered.id, position_of(offered.id)).after = offered.named_at.value_or(0);
    // Events that were sent before a rename have the old name, which another column may have taken since.
    for (const FlowColumn &column : layout.flow.columns) {
        for (const char *name : offer.former_names_of(layout.flow, column.id)) {
            const Offered *taker = offer.named(name);
            Name &former = add_name(name, column.id, position_of(column.id));
            if (taker != nullptr && taker != offer.live_heir_of(column.id))
                former.through = taker->named_at.value_or(0);
        }
    }
    std::sort(names_.begin(), names_.end(), [](const Name &a, const Name &b) { return strcmp(a.text, b.text) < 0; });
}

UpdateList::Name &UpdateList::add_name(const char *name, ColumnId id, int cell)
{
    const int position = layout_.held.index_if([&](const FlowColumn *column) { return column->id == id; });
    return names_.push({name, position < layout_.width() ? position : -1, cell});
}

// The one name that differs only in letter case and surrounding spaces, or null.
const char *UpdateList::spelling_of(const char *typed) const
{
    typed = TextDatumGetCString(DirectFunctionCall1(btrim1, CStringGetTextDatum(typed)));
    const char *found = nullptr;
    for (const Name &name : names_) {
        if (pg_strcasecmp(name.text, typed) != 0)
            continue;
        if (found != nullptr && !same_text(found, name.text))
            return nullptr;
        found = name.text;
    }
    return found;
}

Span<UpdateList::Name> UpdateList::meanings_of(const char *name) const
{
    if (name == nullptr)
        return {};
    Name *first = std::partition_point(names_.begin(), names_.end(),
                                       [&](const Name &other) { return strcmp(other.text, name) < 0; });
    Name *end = std::find_if(first, names_.end(), [&](const Name &other) { return !same_text(other.text, name); });
    return {first, static_cast<int>(end - first)};
}

// Whether it is not known when the row was sent, and only a column that has given up the name has a value.
bool UpdateList::is_ambiguous(Span<Name> meanings, TupleTableSlot *row, Version version)
{
    bool suggests_former = false;
    for (const Name &meaning : meanings) {
        if (meaning.position < 0 || meaning.cell < 0 || row->tts_isnull[meaning.cell])
            continue;
        if (meaning.through == PG_INT64_MAX)
            return false;
        suggests_former = suggests_former || meaning.through == 0 || version == PG_INT64_MAX;
    }
    return suggests_former;
}

const char *UpdateList::read(TupleTableSlot *row, Version version)
{
    omits_any_ = false;
    const Origin &origin = *origins_.find([&](const Origin &candidate) { return version <= candidate.through; });
    require_list_type(list_name_, origin.type);
    if (row->tts_isnull[origin.position])
        return nullptr;

    for (int i = 0; i < layout_.width(); i++)
        omitted_[i] = !layout_.held[i]->is_essential() && !layout_.rules.columns[i].retired;
    for (const char *name : pg::texts_of(row->tts_values[origin.position])) {
        CHECK_FOR_INTERRUPTS();
        if (name == nullptr)
            return psprintf("columns_to_update column \"%s\" has a NULL among its names", list_name_);
        Span<Name> meanings = meanings_of(name);
        if (meanings.empty())
            meanings = meanings_of(spelling_of(name));
        if (meanings.empty())
            return psprintf("columns_to_update column \"%s\" names \"%.*s\", which is no column of the source",
                            list_name_, pg_mbcliplen(name, static_cast<int>(strlen(name)), NAMEDATALEN), name);
        if (is_ambiguous(meanings, row, version))
            return psprintf(
                "columns_to_update column \"%s\" names \"%s\", which may mean the column that had this name before",
                list_name_, meanings[0].text);
        for (const Name &meaning : meanings) {
            if (meaning.position >= 0 && version > meaning.after && version <= meaning.through)
                omitted_[meaning.position] = false;
        }
    }
    omits_any_ = std::find(omitted_, omitted_ + layout_.width(), true) != omitted_ + layout_.width();
    return nullptr;
}

} // namespace cdc::source
