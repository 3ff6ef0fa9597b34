#include "flow/added_options.h"

#include "model/shape.h"
#include "pg/arguments.h"
#include "pg/cast.h"
#include "pg/json.h"
#include "pg/names.h"
#include "pg/session.h"

namespace cdc::flow {
namespace {

// Such as "a, b and c".
const char *keys_of(const FlowOptions &options, bool only_optional)
{
    Vec<const char *> keys;
    for (const Role *role : added_roles(options)) {
        if (role->key != nullptr && (!only_optional || role->is(Role::Optional)))
            keys.push(role->key);
    }
    pg::Sql text;
    for (int i = 0; i < keys.size(); i++)
        text << (i == 0 ? "" : i + 1 < keys.size() ? ", " : " and ") << keys[i];
    return text.text();
}

void rename_added_column(FlowOptions &options, const char *key, const JsonbValue &value)
{
    const Role *const *found = added_roles(options).find([&](const Role *role) { return same_text(role->key, key); });
    if (found == nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("meta_columns has an unknown key \"%.200s\"", key),
             psprintf("Its keys are %s.", keys_of(options, false)));

    const Role &role = **found;
    if (role.need == Role::Need::MarkedDeletes && !role.is_needed_by(options))
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("%s in meta_columns does not fit deletes '%s'", key, keyword(options.deletes)),
             "It is for deletes 'mark'.");
    if ((role.need == Role::Need::Context || role.need == Role::Need::HistoryContext) && !options.context)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s in meta_columns does not fit a flow without context", key),
             "It is for context => true.");
    if (!role.is_needed_by(options))
        refuse_for_type(options, psprintf("%s in meta_columns", key), "2");

    if (value.type == jbvString)
        options.*role.name = pg::read_name(pg::string_of(value), psprintf("%s in meta_columns", key));
    else if (value.type == jbvNull && role.is(Role::Optional))
        options.*role.name = nullptr;
    else
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s in meta_columns must be a column name", key),
             psprintf("Only %s can be left out with null.", keys_of(options, true)));
}

const char *read_instant(const Draft &draft, const char *argument)
{
    const char *text = draft.given.optional_string(argument);
    const pg::Type type = draft.offer->instant_type(draft.flow);
    return text == nullptr ? nullptr : read_value(draft.flow, argument, type, [&] {
        return NullableDatum{pg::from_text(text, type), false};
    });
}

} // namespace

const char *read_value(const Flow &flow, const char *argument, pg::Type type, Callback<NullableDatum()> read)
{
    NullableDatum cell{0, true};
    pg::reading_value(argument, type, [&] {
        pg::with_cast_settings(pg::cast_settings(flow.options.time_zone), [&] { cell = read(); });
    });
    const char *text = nullptr;
    if (!cell.isnull)
        pg::as_owner(GetUserId(), flow.options.time_zone, [&] { text = pg::to_text(cell.value, type.oid); });
    return text;
}

void require_before_open_end(const Draft &draft, const char *argument, const char *instant)
{
    const char *open_end = draft.flow.options.open_end;
    const pg::Type type = draft.offer->instant_type(draft.flow);
    if (instant != nullptr && open_end != nullptr &&
        pg::compare(pg::from_text(instant, type), pg::from_text(open_end, type), type) >= 0)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s is not before open_end", argument),
             "Give an early value, such as '1900-01-01'.");
}

void set_surrogate_key(Draft &draft, const char *name)
{
    const char *text = draft.names(name);
    draft.flow.options.surrogate_key = text != nullptr ? pg::read_name(text, name) : nullptr;
}

void set_meta_columns(Draft &draft, const char *name)
{
    FlowOptions &options = draft.flow.options;
    for (const Role *role : added_roles(options)) {
        if (role->is_needed_by(options))
            options.*role->name = role->key;
    }
    const std::optional<Datum> given = draft.given.optional(name, JSONBOID);
    const auto rename = [&](const char *key, const JsonbValue &value) { rename_added_column(options, key, value); };
    if (given && !pg::for_each_member(*given, rename))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "meta_columns must be a JSON object",
             R"(For example: '{"valid_from": "start_date"}'.)");
}

void set_flag_values(Draft &draft, const char *name)
{
    FlowOptions &options = draft.flow.options;
    const char *text = draft.given.optional_string(name);
    options.flag_true = options.flag_false = nullptr;
    if (text == nullptr)
        return;

    const char *comma = strchr(text, ',');
    if (comma != nullptr && strchr(comma + 1, ',') == nullptr) {
        options.flag_true = pg::trimmed(pnstrdup(text, comma - text));
        options.flag_false = pg::trimmed(comma + 1);
    }
    if (options.flag_true == nullptr || *options.flag_true == '\0' || *options.flag_false == '\0' ||
        same_text(options.flag_true, options.flag_false))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid flag_values: '%.200s'", text),
             "Give two different values, the current one first, such as 'Y,N'.");
    if (options.is_current_column == nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "flag_values does not fit meta_columns that leave out is_current",
             "Keep the column, or leave out flag_values.");
}

void set_open_end(Draft &draft, const char *name)
{
    const char *text = draft.flow.options.open_end = read_instant(draft, name);
    const pg::Type type = draft.offer->instant_type(draft.flow);
    if (text == nullptr || !draft.offer->kind->is(SourceKind::InOrder) || !pg::is_date_or_time(type.oid))
        return;
    if (pg::compare(pg::from_text(text, type), pg::instant_as(GetCurrentTimestamp(), type), type) <= 0)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("open_end %s is not in the future", text),
             "Give a time that no change will reach, such as '9999-12-31' or 'infinity'.");
}

void set_initial_valid_from(Draft &draft, const char *name)
{
    draft.flow.options.initial_valid_from = read_instant(draft, name);
}

void set_first_valid_from(Draft &draft, const char *name)
{
    draft.flow.options.first_valid_from = read_instant(draft, name);
    require_before_open_end(draft, name, draft.flow.options.first_valid_from);
}

} // namespace cdc::flow
