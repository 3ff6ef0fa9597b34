#include "flow/unknown_member_option.h"

#include "flow/added_options.h"
#include "flow/printers.h"
#include "pg/json.h"
#include "pg/names.h"
#include "target/unknown_member.h"

namespace cdc::flow {
namespace {

constexpr const char *example = R"(Give its keys, and any other values, as in '{"id": -1, "name": "Unknown"}'.)";

// What the object may name, and where each value goes.
struct Members {
    Vec<pg::Column> columns;
    Vec<const char **> texts;

    void add(const char *name, pg::Type type, const char **text)
    {
        *text = nullptr;
        if (pg::named(columns, name) != nullptr)
            return;
        columns.push({name, type});
        texts.push(text);
    }
};

void read_member(const Draft &draft, const Members &members, const char *key, const JsonbValue &value)
{
    const pg::Column *column = pg::named_in_any_case(members.columns, key, draft.flow.source());
    if (column == nullptr)
        column =
            members.columns.find([&](const pg::Column &other) { return same_text(quote_identifier(other.name), key); });
    if (column == nullptr)
        fail(ERRCODE_UNDEFINED_COLUMN, psprintf("unknown_member names \"%.200s\", which it cannot set", key),
             psprintf("It can set: %s.", pg::name_list(pg::names_of(members.columns))));
    const char *&text = *members.texts[static_cast<int>(column - members.columns.begin())];
    if (text != nullptr)
        fail(ERRCODE_DUPLICATE_COLUMN, psprintf("unknown_member sets \"%s\" twice", column->name), example);
    text = read_value(draft.flow, psprintf("\"%s\" in unknown_member", column->name), column->type,
                      [&] { return pg::from_json(value, column->type); });
}

void require_complete(const Draft &draft, const char *number)
{
    const FlowOptions &options = draft.flow.options;
    if (number != nullptr && !same_text(number, psprintf(INT64_FORMAT, unknown_member_key)))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("the surrogate key of unknown_member is -1, and not %s", number),
             "Leave it out.");
    for (const FlowColumn *key : draft.flow.in_role(&FlowColumn::key_position)) {
        if (key->unknown_value == nullptr)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("unknown_member has no value for key \"%s\"", key->source_name), example);
    }
    if (!draft.flow.keeps_history())
        return;
    const pg::Type instant = draft.offer->instant_type(draft.flow);
    require_before_open_end(draft, "the valid_from of unknown_member", options.unknown_from);
    if (target::unknown_member_start(options, instant) == nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("unknown_member needs a valid_from, as type %s has no -infinity", pg::type_name(instant)),
             "Give it one, or give first_valid_from.");
}

} // namespace

void set_unknown_member(Draft &draft, const char *name)
{
    FlowOptions &options = draft.flow.options;
    const std::optional<Datum> given = draft.json(name);
    options.has_unknown_member = given.has_value();
    if (!given)
        return;
    if (options.surrogate_key == nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s does not fit a flow without surrogate_key", name),
             "Name one, such as surrogate_key => 'sk'. The unknown member has -1 there.");

    Members members;
    for (FlowColumn *column : draft.flow.held_columns()) {
        if (column->live())
            members.add(column->source_name, draft.offer->find(column->id)->type, &column->unknown_value);
    }
    const char *number = nullptr;
    members.add(options.surrogate_key, pg::plain_type(INT8OID), &number);
    for (const char *start : {options.valid_from_column, "valid_from"}) {
        if (draft.flow.keeps_history())
            members.add(start, draft.offer->instant_type(draft.flow), &options.unknown_from);
    }
    if (!pg::for_each_member(
            *given, [&](const char *key, const JsonbValue &value) { read_member(draft, members, key, value); }))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s must be a JSON object", name), example);
    require_complete(draft, number);
}

const char *print_unknown_member(const Flow &flow)
{
    if (!flow.options.has_unknown_member)
        return nullptr;
    JsonObject json;
    for (const FlowColumn *column : in_source_order(flow)) {
        if (!column->held() || column->unknown_value == nullptr)
            continue;
        if (column->type == JSONOID || column->type == JSONBOID || pg::least_integer(column->type) != 0)
            json.add(column->source_name, column->unknown_value);
        else
            json.add_string(column->source_name, column->unknown_value);
    }
    if (flow.options.unknown_from != nullptr)
        json.add_string(flow.options.valid_from_column, flow.options.unknown_from);
    return json.as_literal();
}

} // namespace cdc::flow
