#include "catalog/source_names.h"

#include "catalog/store.h"

namespace cdc::catalog {
namespace {

Oid relation_called(const SourceName &entry)
{
    return get_relname_relid(entry.name, get_namespace_oid(entry.schema, true));
}

} // namespace

void remember_name(int32 seen_by, pg::TableName name)
{
    SourceName entry;
    entry.seen_by = seen_by;
    entry.schema = get_namespace_name(name.schema);
    entry.name = name.name;
    const auto is_same = [&](const SourceName &known) {
        return same_text(known.schema, entry.schema) && same_text(known.name, entry.name);
    };
    const Vec<SourceName> names = select<SourceName>("pkey", seen_by);
    if (entry.schema == nullptr || names.find(is_same) != nullptr)
        return;
    entry.step = names.empty() ? 1 : names.back().step + 1;
    save(entry);
}

void forget_former_names(int32 seen_by, Oid source)
{
    remove_where(SourceName::table, "pkey", seen_by);
    remember_name(seen_by, pg::name_of(source));
}

void remember_source_name(Oid source, pg::TableName name)
{
    for (const Capture &capture : select<Capture>("by_source", source)) {
        remember_name(capture.id, name);
        for (const FlowOptions &flow : select<FlowOptions>("by_capture", capture.id))
            remember_name(flow.id, name);
    }
    for (const FlowOptions &flow : select<FlowOptions>("by_source", source))
        remember_name(flow.id, name);
}

Oid find_namesake(int32 seen_by, Oid source)
{
    for (const SourceName &entry : select<SourceName>("pkey", seen_by)) {
        const Oid relation = relation_called(entry);
        if (relation != source && pg::has_rows_to_read(relation))
            return relation;
    }
    return InvalidOid;
}

bool has_known_name(int32 seen_by)
{
    return find<SourceName>("pkey", seen_by).has_value();
}

void note_source_owner(FlowOptions &flow)
{
    if (!pg::exists(flow.source))
        return;
    const char *owner = GetUserNameFromId(pg::owner_of(flow.source), false);
    if (!same_text(std::exchange(flow.source_owner, owner), owner))
        save(flow);
}

Oid find_successor(const FlowOptions &flow)
{
    if (flow.capture_id || pg::exists(flow.source))
        return InvalidOid;
    for (const SourceName &entry : select<SourceName>("pkey", flow.id)) {
        const Oid relation = relation_called(entry);
        if (!pg::has_rows_to_read(relation))
            continue;
        // Anyone else could feed the target whatever they like.
        const Oid owner = pg::owner_of(relation);
        if (owner == pg::owner_of(flow.target) || same_text(GetUserNameFromId(owner, false), flow.source_owner))
            return relation;
    }
    return InvalidOid;
}

} // namespace cdc::catalog
