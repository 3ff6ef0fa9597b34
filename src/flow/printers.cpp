#include "flow/printers.h"

#include "catalog/condition_text.h"
#include "flow/column_options.h"
#include "model/condition.h"
#include "model/shape.h"

namespace cdc::flow {
namespace {

// Null for none.
const char *as_list(const Vec<const char *> &names)
{
    return names.empty() ? nullptr : as_literal(pg::name_list(names));
}

const char *list_in_role(const Flow &flow, std::optional<int32> FlowColumn::*role)
{
    Vec<const char *> names;
    for (const FlowColumn *column : flow.in_role(role))
        names.push(column->source_name);
    return as_list(names);
}

const char *list_where(const Flow &flow, Callback<bool(const FlowColumn &)> test)
{
    Vec<const char *> names;
    for (const FlowColumn *column : in_source_order(flow)) {
        if (test(*column))
            names.push(column->source_name);
    }
    return as_list(names);
}

const char *with_names(const Flow &flow, const char *stored)
{
    if (stored == nullptr)
        return nullptr;
    return catalog::rewrite_condition(
        stored, [&](ColumnId id) { return quote_identifier(tested_column(flow, id).source_name); });
}

template <typename Enum>
const char *keyword_unless(Enum value, Enum standard)
{
    return value == standard ? nullptr : as_literal(keyword(value));
}

bool lists_tracked(const Flow &flow)
{
    return !flow.options.track_new_columns &&
           flow.columns.find([](const FlowColumn &column) { return column.live() && column.tracked; }) != nullptr;
}

} // namespace

const char *as_literal(const char *text)
{
    return text != nullptr ? quote_literal_cstr(text) : nullptr;
}

Vec<const FlowColumn *> in_source_order(const Flow &flow)
{
    const Vec<const char *> names =
        pg::exists(flow.source()) ? pg::names_of(pg::columns_of(flow.source())) : Vec<const char *>{};
    Vec<const FlowColumn *> ordered;
    const auto add_where = [&](Callback<bool(const char *)> test) {
        for (const FlowColumn &column : flow.columns) {
            if (column.live() && test(column.source_name))
                ordered.push(&column);
        }
    };
    for (const char *name : names)
        add_where([&](const char *other) { return same_text(other, name); });
    add_where([&](const char *other) { return !has_name(names, other); });
    return ordered;
}

void JsonObject::add(const char *key, const char *json)
{
    appendStringInfoString(members_, members_->len == 0 ? "" : ", ");
    escape_json(members_, key);
    appendStringInfo(members_, ": %s", json);
}

void JsonObject::add_string(const char *key, const char *text)
{
    add(key, "");
    escape_json(members_, text);
}

const char *JsonObject::as_literal() const
{
    return members_->len == 0 ? nullptr : quote_literal_cstr(psprintf("{%s}", members_->data));
}

const char *print_type(const Flow &flow)
{
    const int32 type = flow.options.scd_type.value_or(1);
    return type == 1 ? nullptr : psprintf("%d", type);
}

const char *print_kind(const Flow &flow)
{
    return same_text(flow.options.source_kind, "table") ? nullptr : as_literal(flow.options.source_kind);
}

const char *print_deletes(const Flow &flow)
{
    return keyword_unless(flow.options.deletes, Deletes::Apply);
}

const char *print_ignore_nulls(const Flow &flow)
{
    return flow.options.ignore_null_updates ? "true" : nullptr;
}

const char *print_context(const Flow &flow)
{
    return flow.options.context ? "true" : nullptr;
}

const char *print_surrogate_key(const Flow &flow)
{
    return flow.options.surrogate_key != nullptr ? as_list({flow.options.surrogate_key}) : nullptr;
}

const char *print_meta_columns(const Flow &flow)
{
    JsonObject json;
    for (const Role *role : added_roles(flow.options)) {
        const char *name = flow.options.*role->name;
        if (!role->is_needed_by(flow.options) || same_text(name, role->key))
            continue;
        if (name != nullptr)
            json.add_string(role->key, quote_identifier(name));
        else
            json.add(role->key, "null");
    }
    return json.as_literal();
}

const char *print_flag_values(const Flow &flow)
{
    const FlowOptions &options = flow.options;
    return options.flag_true != nullptr ? as_literal(psprintf("%s,%s", options.flag_true, options.flag_false))
                                        : nullptr;
}

const char *print_keys(const Flow &flow)
{
    const char *keys = list_in_role(flow, &FlowColumn::key_position);
    return pg::exists(flow.source()) && same_text(keys, as_list(pg::primary_key_of(flow.source()))) ? nullptr : keys;
}

const char *print_order(const Flow &flow)
{
    return list_in_role(flow, &FlowColumn::order_position);
}

const char *print_sequence(const Flow &flow)
{
    const char *sequence = list_in_role(flow, &FlowColumn::sequence_position);
    return same_text(sequence, print_order(flow)) ? nullptr : sequence;
}

const char *print_columns(const Flow &flow)
{
    if (flow.options.all_columns)
        return nullptr;
    const char *values =
        list_where(flow, [](const FlowColumn &column) { return column.held() && !column.key_position; });
    return values != nullptr ? values : list_in_role(flow, &FlowColumn::key_position);
}

const char *print_except_columns(const Flow &flow)
{
    return list_where(flow, [&](const FlowColumn &column) {
        return flow.options.all_columns && !column.held() && !is_never_held(flow, column);
    });
}

const char *print_delete_condition(const Flow &flow)
{
    return as_literal(with_names(flow, flow.options.delete_condition));
}

const char *print_truncate_condition(const Flow &flow)
{
    return as_literal(with_names(flow, flow.options.truncate_condition));
}

const char *print_expectations(const Flow &flow)
{
    JsonObject json;
    for (int i = 0; i < flow.options.expectations.size(); i++)
        json.add_string(flow.options.expectation_names[i], with_names(flow, flow.options.expectations[i]));
    return json.as_literal();
}

const char *print_update_list(const Flow &flow)
{
    const FlowColumn *list = flow.options.update_list ? flow.heir_of(*flow.options.update_list) : nullptr;
    return list != nullptr ? as_list({list->source_name}) : nullptr;
}

const char *print_ignored_nulls(const Flow &flow)
{
    return list_where(flow, [](const FlowColumn &column) { return column.held() && column.ignores_nulls; });
}

const char *print_overwritten(const Flow &flow)
{
    return list_where(flow, [](const FlowColumn &column) { return column.overwrites; });
}

const char *print_max_delete_fraction(const Flow &flow)
{
    const std::optional<double> fraction = flow.options.max_delete_fraction;
    return fraction ? pg::to_text(Float8GetDatum(*fraction), FLOAT8OID) : nullptr;
}

const char *print_on_bad_row(const Flow &flow)
{
    return keyword_unless(flow.options.on_bad_row, OnBadRow::Reject);
}

const char *print_tracked(const Flow &flow)
{
    return lists_tracked(flow) ? list_where(flow, [](const FlowColumn &column) { return column.tracked; }) : nullptr;
}

// No list is empty, so this also serves a flow whose last listed column has gone.
const char *print_untracked(const Flow &flow)
{
    if (flow.options.scd_type == 1 || lists_tracked(flow))
        return nullptr;
    return list_where(flow, [](const FlowColumn &column) {
        return column.held() && !column.tracked && !column.overwrites && !column.key_position &&
               !column.sequence_position;
    });
}

const char *print_staging(const Flow &flow)
{
    return pg::exists(flow.options.staging) ? "true" : nullptr;
}

} // namespace cdc::flow
