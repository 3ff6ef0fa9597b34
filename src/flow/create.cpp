#include "flow/create.h"

#include "flow/alter.h"
#include "flow/creation.h"
#include "flow/options.h"
#include "source/kinds.h"

namespace cdc::flow {
namespace {

void require_one_sequence(const SourceKind &kind, const pg::Arguments &given)
{
    if (!given.is_null("initial_valid_from") && !given.is_null("sequence_by"))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "initial_valid_from does not fit a flow with sequence_by",
             "Each row's first sequence_by column gives its valid_from.");
    if (kind.is(SourceKind::InOrder) || !given.is_null("sequence_by") || !given.is_null("order_by"))
        return;
    if (kind.is(SourceKind::OrderBy))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("source_kind '%s' needs order_by or sequence_by", kind.name),
             "Name a column that grows with each change, such as order_by => 'updated_at'.");
    fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("source_kind '%s' needs sequence_by", kind.name),
         "Name the columns that order a key's events, such as sequence_by => 'updated_at'.");
}

std::optional<source::Limit> read_first_load(const pg::Arguments &given)
{
    const std::optional<TimestampTz> extracted_at = given.optional_time("snapshot_at");
    if (given.boolean("load_now"))
        return source::Limit{std::nullopt, extracted_at};
    if (extracted_at)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "snapshot_at does not fit load_now => false",
             "Give it to the first apply.");
    return std::nullopt;
}

void name_previous_columns(Flow &flow)
{
    const auto taken = [&](const char *name) {
        return flow.columns.find([&](const FlowColumn &other) {
            return same_text(other.target_name, name) || same_text(other.previous_name, name);
        }) != nullptr;
    };
    for (FlowColumn &column : flow.columns) {
        if (!column.tracked)
            continue;
        // Long names may be cut to the same.
        const char *name = pg::prefixed_name("previous_", column.source_name);
        const bool shortened = strlen(name) < strlen("previous_") + strlen(column.source_name);
        column.previous_name = shortened && taken(name) ? pg::numbered_name(name, taken) : name;
    }
}

} // namespace

Oid create_flow(const pg::Arguments &given)
{
    const char *target = given.string("target");
    const Oid source = given.relation("source");
    const bool staging = given.boolean("staging");

    Flow flow;
    Draft draft{flow, given, true};
    set_options(draft, Stage::Kind);
    flow.options.reads_view = would_read_view(flow.options, source);
    require_options_to_fit(draft);
    require_one_sequence(source::kind_of(flow.options), given);
    const std::optional<source::Limit> first_load = read_first_load(given);
    set_options(draft, Stage::Plain);

    const Oid existing = given.boolean("or_alter") ? pg::read_table_name(target, "target").lookup() : InvalidOid;
    if (OidIsValid(existing) && find_flow(existing)) {
        alter_to_match(existing, given);
        return existing;
    }

    Creation creation(flow, target, source, given.boolean("adopt"));
    draft.offer = &creation.offer();
    for (const Stage stage : {Stage::Roles, Stage::Conditions, Stage::Rest})
        set_options(draft, stage);
    if (flow.keeps_previous())
        name_previous_columns(flow);
    return creation.finish(staging, first_load);
}

} // namespace cdc::flow
