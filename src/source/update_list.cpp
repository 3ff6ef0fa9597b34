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
        add_name(offered.name, offered.id);
    // Events that were sent before a rename have the old name.
    const int present = names_.size();
    for (const FlowColumn &column : layout.flow.columns) {
        for (const char *name : offer.former_names_of(layout.flow, column.id)) {
            if (names_.index_if([&](const Name &other) { return same_text(other.text, name); }) >= present)
                add_name(name, column.id);
        }
    }
    std::sort(names_.begin(), names_.end(), [](const Name &a, const Name &b) { return strcmp(a.text, b.text) < 0; });
}

void UpdateList::add_name(const char *name, ColumnId id)
{
    const int position = layout_.held.index_if([&](const FlowColumn *column) { return column->id == id; });
    names_.push({name, position < layout_.width() ? position : -1});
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

// Returns whether a column has the name.
bool UpdateList::mark_as_set(const char *name)
{
    if (name == nullptr)
        return false;
    const Name *first = std::partition_point(names_.begin(), names_.end(),
                                             [&](const Name &other) { return strcmp(other.text, name) < 0; });
    const Name *match = first;
    for (; match != names_.end() && same_text(match->text, name); match++) {
        if (match->position >= 0)
            omitted_[match->position] = false;
    }
    return match != first;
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
        if (!mark_as_set(name) && !mark_as_set(spelling_of(name)))
            return psprintf("columns_to_update column \"%s\" names \"%.*s\", which is no column of the source",
                            list_name_, pg_mbcliplen(name, static_cast<int>(strlen(name)), NAMEDATALEN), name);
    }
    omits_any_ = std::find(omitted_, omitted_ + layout_.width(), true) != omitted_ + layout_.width();
    return nullptr;
}

} // namespace cdc::source
