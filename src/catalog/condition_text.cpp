#include "catalog/condition_text.h"

namespace cdc::catalog {

Vec<ColumnId> condition_columns(const FlowOptions &flow)
{
    // The server printed the text, so it has no comments, dollar quotes or backslash escapes, and it quotes any
    // name that has a $ in it. A doubled quote reads as an end and a start.
    Vec<ColumnId> ids;
    for (const char *text : {flow.delete_condition, flow.truncate_condition}) {
        char quote = '\0';
        for (const char *at = text; at != nullptr && *at != '\0'; at++) {
            if (quote != '\0')
                quote = *at == quote ? '\0' : quote;
            else if (*at == '\'' || *at == '"')
                quote = *at;
            else if (*at == '$')
                ids.push(static_cast<ColumnId>(strtol(at + 1, nullptr, 10)));
        }
    }
    return ids;
}

} // namespace cdc::catalog
