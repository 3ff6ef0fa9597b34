#include "catalog/condition_text.h"

namespace cdc::catalog {

Vec<StoredCondition> conditions_of(const FlowOptions &flow)
{
    Vec<StoredCondition> conditions;
    FlowOptions copy = flow;
    replace_conditions(copy, [&](StoredCondition condition) { return conditions.push(condition).text; });
    return conditions;
}

void replace_conditions(FlowOptions &flow, Callback<const char *(StoredCondition)> replace)
{
    if (flow.delete_condition != nullptr)
        flow.delete_condition = replace({"apply_as_deletes", flow.delete_condition});
    if (flow.truncate_condition != nullptr)
        flow.truncate_condition = replace({"apply_as_truncates", flow.truncate_condition});

    // Copies of the record share its lists.
    Vec<const char *> names;
    Vec<const char *> texts;
    for (int i = 0; i < flow.expectations.size(); i++) {
        if (const char *text = replace({"expect", flow.expectations[i]})) {
            names.push(flow.expectation_names[i]);
            texts.push(text);
        }
    }
    flow.expectation_names = names;
    flow.expectations = texts;
}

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
    for (const StoredCondition condition : conditions_of(flow))
        ids.append(columns_in_condition(condition.text));
    if (flow.update_list)
        ids.push(*flow.update_list);
    return ids;
}

} // namespace cdc::catalog
