#include "flow/options.h"

#include "flow/fit.h"
#include "model/shape.h"
#include "pg/names.h"
#include "pg/session.h"

namespace cdc::flow {
namespace {

const char *trimmed(const char *start, const char *end)
{
    while (start < end && scanner_isspace(*start))
        start++;
    while (end > start && scanner_isspace(end[-1]))
        end--;
    return pnstrdup(start, end - start);
}

void read_flag_values(FlowOptions &options, const char *text)
{
    const char *comma = strchr(text, ',');
    if (comma != nullptr && strchr(comma + 1, ',') == nullptr) {
        options.flag_true = trimmed(text, comma);
        options.flag_false = trimmed(comma + 1, text + strlen(text));
    }
    if (options.flag_true == nullptr || *options.flag_true == '\0' || *options.flag_false == '\0' ||
        same_text(options.flag_true, options.flag_false))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid flag_values: '%.200s'", text),
             "Give two different values, the current one first, such as 'Y,N'.");
    if (options.is_current_column == nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "flag_values does not fit meta_columns that leave out is_current",
             "Keep the column, or leave out flag_values.");
}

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
    require_type(options, true, psprintf("%s in meta_columns", key), role.is_needed_by(options), "2");

    if (value.type == jbvString)
        options.*role.name =
            pg::read_name(pnstrdup(value.val.string.val, value.val.string.len), psprintf("%s in meta_columns", key));
    else if (value.type == jbvNull && role.is(Role::Optional))
        options.*role.name = nullptr;
    else
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s in meta_columns must be a column name", key),
             psprintf("Only %s can be left out with null.", keys_of(options, true)));
}

void read_meta_columns(FlowOptions &options, Jsonb *renames)
{
    if (!JB_ROOT_IS_OBJECT(renames))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "meta_columns must be a JSON object",
             R"(For example: '{"valid_from": "start_date"}'.)");
    JsonbIterator *walk = JsonbIteratorInit(&renames->root);
    JsonbValue item;
    const char *key = nullptr;
    for (JsonbIteratorToken token; (token = JsonbIteratorNext(&walk, &item, true)) != WJB_DONE;) {
        if (token == WJB_KEY)
            key = pnstrdup(item.val.string.val, item.val.string.len);
        else if (token == WJB_VALUE)
            rename_added_column(options, key, item);
    }
}

void require_options_to_fit(const FlowOptions &options, const FlowArguments &given)
{
    const bool history = options.scd_type == 2;
    require_type(options, given.flag_values != nullptr, "flag_values", history, "2");
    require_type(options, given.open_end != nullptr, "open_end", history, "2");
    require_type(options, given.initial_valid_from != nullptr, "initial_valid_from", history, "2");
    require_kind(options, given.initial_valid_from != nullptr, "initial_valid_from", SourceKind::InOrder);
    require_kind(options, given.order_by != nullptr, "order_by", SourceKind::OrderBy);
    require_kind(options, given.staging, "staging", SourceKind::OrderBy);
    require_kind(options, given.snapshot_at.has_value(), "snapshot_at", SourceKind::Whole);

    if (given.initial_valid_from != nullptr && given.sequence_by != nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "initial_valid_from does not fit a flow with sequence_by",
             "Each row's first sequence_by column gives its valid_from.");
    if (given.snapshot_at && !given.load_now)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "snapshot_at does not fit load_now => false",
             "Give it to the first apply.");
    if (same_text(options.source_kind, "feed") && given.sequence_by == nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "source_kind 'feed' needs sequence_by",
             "Name the columns that order a key's events, such as sequence_by => 'updated_at'.");
    if (source::kind_of(options).is(SourceKind::OrderBy) && given.sequence_by == nullptr && given.order_by == nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "source_kind 'watermark' needs order_by or sequence_by",
             "Name a column that grows with each change, such as order_by => 'updated_at'.");
}

void assign_role(Flow &flow, const Offer &offer, const char *text, const char *argument,
                 std::optional<int32> FlowColumn::*role)
{
    const Vec<pg::Column> live = offer.live();
    int32 position = 0;
    for (const int index : pg::read_columns(text, argument, live, flow.source())) {
        const pg::Column &column = live[index];
        if (!OidIsValid(pg::less_than_operator(column.type.oid)))
            fail(ERRCODE_DATATYPE_MISMATCH,
                 psprintf("column \"%s\" in %s has type %s, which cannot be sorted", column.name, argument,
                          pg::type_name(column.type)),
                 "Choose columns whose types have a B-tree operator class.");
        flow.column(offer.named(column.name)->id)->*role = position++;
    }
}

const char *default_keys(Oid source)
{
    const Vec<const char *> key = pg::primary_key_of(source);
    if (key.empty())
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("%s has no primary key, so keys must be given", pg::qualified_name(source)),
             "Name the business key, such as keys => 'id'.");
    return pg::name_list(key);
}

void require_usable_keys(const Flow &flow)
{
    const Vec<FlowColumn *> keys = flow.in_role(&FlowColumn::key_position);
    // The ledger's index has one more.
    if (keys.size() + std::max(1, flow.in_role(&FlowColumn::sequence_position).size()) >= INDEX_MAX_KEYS)
        fail(ERRCODE_TOO_MANY_COLUMNS, psprintf("keys and sequence_by may have %d columns in all", INDEX_MAX_KEYS - 1),
             "Use fewer.");
}

void require_time_for_deletes(const Flow &flow)
{
    const Vec<FlowColumn *> sequence = flow.in_role(&FlowColumn::sequence_position);
    if (source::kind_of(flow.options).is(SourceKind::InOrder) && !sequence.empty() &&
        flow.options.deletes != Deletes::Ignore && !pg::is_date_or_time(sequence[0]->type))
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf("sequence_by column \"%s\" must be a date or timestamp for source_kind '%s'",
                      sequence[0]->source_name, flow.options.source_kind),
             "A row that vanishes is deleted at that time. Use another column, or deletes => 'ignore'.");
}

// Read under the caller's settings, and stored so that it reads the same under the flow's.
const char *read_instant(const Flow &flow, const char *text, const char *argument, pg::Type type)
{
    if (text == nullptr)
        return nullptr;
    Datum value = 0;
    pg::reading_argument(argument, psprintf("Give a value of type %s.", pg::type_name(type)),
                         [&] { value = pg::from_text(text, type); });
    pg::as_owner(GetUserId(), flow.options.time_zone, [&] { text = pg::to_text(value, type.oid); });
    return text;
}

} // namespace

FlowOptions read_plain_options(const FlowArguments &arguments)
{
    if (arguments.scd_type < 1 || arguments.scd_type > 3)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid scd_type: %d", arguments.scd_type), "Use 1, 2 or 3.");

    FlowOptions options;
    options.scd_type = arguments.scd_type;
    const source::Kind *kind = source::find_kind(arguments.source_kind);
    if (kind == nullptr)
        refuse_keyword(arguments.source_kind, "source_kind",
                       Vec<const char *>{"table", "feed", "watermark", "snapshot"});
    options.source_kind = kind->name;
    options.deletes = read_keyword<Deletes>(arguments.deletes, "deletes");
    options.ignore_null_updates = arguments.ignore_null_updates;
    options.all_columns = arguments.columns == nullptr;
    require_options_to_fit(options, arguments);

    for (const Role *role : added_roles(options)) {
        if (role->is_needed_by(options))
            options.*role->name = role->key;
    }
    if (arguments.surrogate_key != nullptr)
        options.surrogate_key = pg::read_name(arguments.surrogate_key, "surrogate_key");
    if (arguments.meta_columns != nullptr)
        read_meta_columns(options, arguments.meta_columns);
    if (arguments.flag_values != nullptr)
        read_flag_values(options, arguments.flag_values);
    return options;
}

void assign_columns(Flow &flow, const Offer &offer, const FlowArguments &arguments)
{
    const Vec<pg::Column> live = offer.live();
    const Oid source = flow.source();
    assign_role(flow, offer, arguments.keys != nullptr ? arguments.keys : default_keys(source), "keys",
                &FlowColumn::key_position);
    assign_role(flow, offer, arguments.order_by, "order_by", &FlowColumn::order_position);
    assign_role(flow, offer, arguments.sequence_by, "sequence_by", &FlowColumn::sequence_position);

    const std::optional<FlowOptions> upstream = find_flow(source);
    const Vec<bool> chosen =
        pg::choose_columns({arguments.columns, "columns"}, {arguments.except_columns, "except_columns"}, live, source);
    for (int i = 0; i < live.size(); i++) {
        FlowColumn &column = *flow.column(offer.named(live[i].name)->id);
        if (offer.kind->is(SourceKind::OrderBy) && arguments.order_by == nullptr)
            column.order_position = column.sequence_position;
        if (offer.kind->is(SourceKind::OrderBy) && arguments.sequence_by == nullptr)
            column.sequence_position = column.order_position;

        const bool upstream_batch =
            upstream && flow.options.all_columns && same_text(upstream->batch_id_column, column.source_name);
        if (column.key_position || (chosen[i] && !upstream_batch))
            column.target_name = column.source_name;
    }
    require_usable_keys(flow);
    require_time_for_deletes(flow);
}

void read_period_options(Flow &flow, const Offer &offer, const FlowArguments &arguments)
{
    const pg::Type type = offer.instant_type(flow);
    flow.options.open_end = read_instant(flow, arguments.open_end, "open_end", type);
    flow.options.initial_valid_from = read_instant(flow, arguments.initial_valid_from, "initial_valid_from", type);

    if (flow.options.open_end == nullptr || !source::kind_of(flow.options).is(SourceKind::InOrder) ||
        !pg::is_date_or_time(type.oid))
        return;
    const Datum end = pg::from_text(flow.options.open_end, type);
    if (ApplySortComparator(end, false, pg::instant_as(GetCurrentTimestamp(), type), false,
                            pg::make_comparator(type)) <= 0)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("open_end %s is not in the future", flow.options.open_end),
             "Give a time that no change will reach, such as '9999-12-31' or 'infinity'.");
}

} // namespace cdc::flow
