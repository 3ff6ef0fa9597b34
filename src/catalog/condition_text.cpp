#include "catalog/condition_text.h"

namespace cdc::catalog {

const char *rewrite_condition(const char *text, Callback<const char *(ColumnId)> column_as)
{
    // The server printed the text, so it has no comments, dollar quotes or backslash escapes, and it quotes any
    // name that has a $ in it. A doubled quote reads as an end and a start.
    StringInfo result = makeStringInfo();
    char quote = '\0';
    for (const char *at = text; *at != '\0';) {
        if (quote == '\0' && *at == '$') {
            char *end = nullptr;
            appendStringInfoString(result, column_as(static_cast<ColumnId>(strtol(at + 1, &end, 10))));
            at = end;
            continue;
        }
        if (quote != '\0')
            quote = *at == quote ? '\0' : quote;
        else if (*at == '\'' || *at == '"')
            quote = *at;
        appendStringInfoChar(result, *at++);
    }
    return result->data;
}

Vec<ColumnId> columns_in_condition(const char *text)
{
    Vec<ColumnId> ids;
    if (text == nullptr)
        return ids;
    rewrite_condition(text, [&](ColumnId id) {
        if (!ids.contains(id))
            ids.push(id);
        return "";
    });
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
