#include "view/origin.h"

#include "catalog/store.h"
#include "pg/json.h"

namespace cdc::view {

Vec<const char *> origin_names(const Capture &capture)
{
    Vec<const char *> names;
    if (pg::exists(capture.source))
        names.push(pg::qualified_name(capture.source));
    for (const SourceName &former : catalog::select<SourceName>("pkey", capture.id))
        names.push(quote_qualified_identifier(former.schema, former.name));
    return names;
}

bool is_origin_named(const char *key, Span<const char *> names)
{
    return names.find([&](const char *name) {
        const size_t length = strlen(name);
        return strncmp(key, name, length) == 0 && (key[length] == '\0' || key[length] == ' ');
    }) != nullptr;
}

const JsonbValue *origin_in(const JsonbValue &reject, const Capture &capture, Span<Capture> all)
{
    for (const char *name : origin_names(capture)) {
        const auto may_be_meant = [&](const Capture &other) {
            return other.id != capture.id && has_name(origin_names(other), name);
        };
        const JsonbValue *row = pg::member_of(pg::member_of(&reject, origins_key), name);
        if (row != nullptr && all.find(may_be_meant) == nullptr)
            return row;
    }
    return nullptr;
}

} // namespace cdc::view
