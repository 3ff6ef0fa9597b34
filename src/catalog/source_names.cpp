#include "catalog/source_names.h"

#include "catalog/store.h"

namespace cdc::catalog {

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
        const Oid relation = get_relname_relid(entry.name, get_namespace_oid(entry.schema, true));
        if (relation != source && pg::has_rows_to_read(relation))
            return relation;
    }
    return InvalidOid;
}

} // namespace cdc::catalog
