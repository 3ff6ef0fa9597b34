#include "catalog/condition_text.h"

namespace cdc::catalog {

Vec<ColumnId> columns_in_condition(const char *text)
{
    // The server printed the text, so it has no comments, dollar quotes or backslash escapes, and it quotes any
    // name that has a $ in it. A doubled quote reads as an end and a start.
    Vec<ColumnId> ids;
    char quote = '\0';
    for (const char *at = text; at != nullptr && *at != '\0'; at++) {
        if (quote != '\0')
            quote = *at == quote ? '\0' : quote;
        else if (*at == '\'' || *at == '"')
            quote = *at;
        else if (const auto id = static_cast<ColumnId>(*at == '$' ? strtol(at + 1, nullptr, 10) : 0);
                 *at == '$' && !ids.contains(id))
            ids.push(id);
    }
    return ids;
}

Vec<ColumnId> condition_columns(const FlowOptions &flow)
{
    Vec<ColumnId> ids;
    for (const auto condition : conditions)
        ids.append(columns_in_condition(flow.*condition));
    return ids;
}

} // namespace cdc::catalog
