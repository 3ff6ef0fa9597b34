#include "flow/definition.h"

#include "catalog/condition_text.h"
#include "catalog/locks.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/printers.h"
#include "model/condition.h"
#include "pg/session.h"
#include "source/kinds.h"
#include "target/roles.h"

namespace cdc::flow {
namespace {

// For one that is gone, the name that the flow was given.
const char *source_name(const Flow &flow)
{
    if (pg::exists(flow.source()))
        return pg::qualified_name(flow.source());
    const std::optional<SourceName> known = catalog::find<SourceName>("pkey", flow.options.id);
    return known ? quote_qualified_identifier(known->schema, known->name) : nullptr;
}

Vec<Argument> print_start(const FlowOptions &stream)
{
    const std::optional<TimestampTz> time = stream.from_timestamp;
    return {{"mode", stream.replays ? "'replay'" : nullptr},
            {"from_version", stream.from_version ? psprintf(INT64_FORMAT, *stream.from_version) : nullptr},
            {"from_timestamp", time ? as_literal(pg::to_text(TimestampTzGetDatum(*time), TIMESTAMPTZOID)) : nullptr},
            {"initial_rows", stream.initial_rows ? nullptr : "false"}};
}

void follow_migrations(Flow &flow)
{
    const Offer offer = source::open_source(flow).offer();
    const target::NewRoles roles = target::assign_roles(flow, offer);
    for (FlowColumn &column : flow.columns) {
        const Offered &offered = *offer.find(column.id);
        column.state = offered.state;
        column.source_name = offered.name;
        if (roles.to_hold.contains(column.id))
            column.target_name = offered.name;
        if (roles.to_leave_out.contains(column.id))
            column.target_name = nullptr;
    }
    // A column of a condition may have another type by now.
    catalog::replace_conditions(flow.options, [&](catalog::StoredCondition condition) {
        const char *text = condition.text;
        pg::attempt([&] { as_flow(flow, [&] { text = print_condition(bind_condition(text, offer)); }); });
        return text;
    });
}

} // namespace

Flow as_of_today(Flow flow)
{
    if (const Oid successor = catalog::find_successor(flow.options); OidIsValid(successor))
        flow.options.source = successor;
    const auto lacks_change_table = [](const Capture &capture) { return !pg::exists(capture.change_table); };
    if (!flow.is_cut_off() && flow.captures.find(lacks_change_table) == nullptr)
        follow_migrations(flow);
    return flow;
}

Vec<Argument> arguments_of(const Flow &flow)
{
    Vec<Argument> arguments{{"source", as_literal(source_name(flow))}};
    as_flow(flow, [&] { arguments.append(flow.is_stream() ? print_start(flow.options) : print_options(flow)); });
    return arguments;
}

const char *flow_definition(Oid target)
{
    const char *action = "see its flow's definition";
    require_flow(target, action);
    // For a moment, so that the records are not read halfway through a change.
    const LOCKTAG tag = catalog::lock_tag(catalog::Lock::Flow, target);
    LockAcquire(&tag, ShareLock, false, false);
    const Flow flow = as_of_today(load_flow(require_flow(target, action)));
    const Vec<Argument> arguments = arguments_of(flow);
    LockRelease(&tag, ShareLock, false);

    pg::Sql call;
    call << "SELECT cdc_scd." << (flow.is_stream() ? "create_stream(" : "create_flow(") << flow.argument() << ", "
         << (arguments[0].value != nullptr ? arguments[0].value : "NULL");
    for (int i = 1; i < arguments.size(); i++) {
        if (arguments[i].value != nullptr)
            call << ", " << arguments[i].name << " => " << arguments[i].value;
    }
    return (call << ")").text();
}

} // namespace cdc::flow
