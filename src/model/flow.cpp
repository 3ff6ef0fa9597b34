#include "model/flow.h"

#include "catalog/condition_text.h"
#include "catalog/store.h"
#include "model/error_context.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/sql.h"

namespace cdc {
namespace {

Vec<FlowCapture> links_of(const FlowOptions &options)
{
    return options.reads_view ? catalog::select<FlowCapture>("pkey", options.id) : Vec<FlowCapture>{};
}

} // namespace

bool Flow::has_gap(const Capture &capture) const
{
    return capture.gap_version > std::max(progress.repaired_version, joined_version(capture));
}

Version Flow::joined_version(const Capture &capture) const
{
    const FlowCapture *link = links.find([&](const FlowCapture &other) { return other.capture_id == capture.id; });
    return link != nullptr ? link->joined_version : 0;
}

bool Flow::is_successor(const FlowColumn &column) const
{
    return columns.find([&](const FlowColumn &other) {
        return other.state == ColumnState::Retired && same_text(other.source_name, column.source_name);
    }) != nullptr;
}

bool Flow::has_rules_across_periods() const
{
    return options.first_valid_from != nullptr ||
           columns.find([](const FlowColumn &column) { return column.overwrites; }) != nullptr;
}

bool Flow::has_takeover() const
{
    return columns.find([](const FlowColumn &column) { return column.takes_over_at.has_value(); }) != nullptr;
}

FlowColumn *Flow::column(ColumnId id) const
{
    return columns.find([&](const FlowColumn &column) { return column.id == id; });
}

Vec<FlowColumn *> Flow::held_columns() const
{
    Vec<FlowColumn *> found;
    for (FlowColumn &column : columns) {
        if (column.held())
            found.push(&column);
    }
    return found;
}

Vec<FlowColumn *> Flow::read_columns() const
{
    Vec<ColumnId> tested = catalog::condition_columns(options);
    for (int i = 0; i < tested.size(); i++) {
        const FlowColumn *named = column(tested[i]);
        if (named != nullptr && named->successor && !tested.contains(*named->successor))
            tested.push(*named->successor);
    }
    Vec<FlowColumn *> found;
    for (FlowColumn &column : columns) {
        if (column.live() &&
            (column.held() || column.sequence_position || column.order_position || tested.contains(column.id)))
            found.push(&column);
    }
    return found;
}

Vec<FlowColumn *> Flow::in_role(std::optional<int32> FlowColumn::*position) const
{
    Vec<FlowColumn *> found;
    for (FlowColumn &column : columns) {
        if (column.*position)
            found.push(&column);
    }
    std::sort(found.begin(), found.end(), [&](FlowColumn *a, FlowColumn *b) { return a->*position < b->*position; });
    return found;
}

Vec<const char *> Flow::target_order() const
{
    Vec<const char *> names;
    for (const FlowColumn *key : in_role(&FlowColumn::key_position))
        names.push(key->target_name);
    if (keeps_history())
        names.push(options.valid_from_column);
    return names;
}

Flow copy_of(const Flow &flow)
{
    Flow copy{flow.options, {}, flow.progress, {}, {}};
    copy.columns.append(flow.columns);
    copy.captures.append(flow.captures);
    copy.links.append(flow.links);
    copy.retypings.append(flow.retypings);
    return copy;
}

const char *all_but_unknown_member(const FlowOptions &options)
{
    if (!options.has_unknown_member)
        return "true";
    return psprintf("%s IS DISTINCT FROM " INT64_FORMAT, quote_identifier(options.surrogate_key), unknown_member_key);
}

const char *end_of_version(const FlowOptions &options)
{
    const pg::Column end = pg::required_column(options.target, options.valid_to_column);
    const pg::Ident name{end.name};
    pg::Sql sql;
    if (options.open_end == nullptr)
        return (sql << name).text();
    sql << "CASE WHEN " << name << pg::Operator{end.type.oid, BTLessStrategyNumber} << pg::Literal{options.open_end}
        << "::" << end.type << " THEN " << name << " END";
    return sql.text();
}

std::optional<FlowOptions> find_flow(Oid target)
{
    return catalog::find<FlowOptions>("by_target", target);
}

bool is_batch_id_of(Oid relation, const char *column)
{
    const std::optional<FlowOptions> upstream = find_flow(relation);
    return upstream && same_text(upstream->batch_id_column, column);
}

FlowOptions require_flow(Oid target)
{
    const std::optional<FlowOptions> options = find_flow(target);
    if (!options)
        fail(ERRCODE_UNDEFINED_OBJECT, psprintf("%s is not the target of a flow", pg::qualified_name(target)),
             "A flow is named by its target, not its source. cdc_scd.flows lists yours.");
    return *options;
}

FlowOptions require_flow(Oid target, const char *action)
{
    const FlowOptions options = require_flow(target);
    pg::require_owner(target, action);
    return options;
}

Flow load_flow_without_columns(const FlowOptions &options)
{
    return {options, {}, catalog::get<Progress>(options.id), captures_of(options), links_of(options)};
}

Flow load_flow(const FlowOptions &options)
{
    Flow flow = load_flow_without_columns(options);
    flow.columns = catalog::select<FlowColumn>("pkey", options.id);
    flow.retypings = catalog::select<Retyping>("pkey", options.id);
    return flow;
}

void save_columns(Flow &flow)
{
    std::sort(flow.columns.begin(), flow.columns.end(),
              [](const FlowColumn &a, const FlowColumn &b) { return a.id < b.id; });
    for (FlowColumn &column : flow.columns)
        catalog::save(column);
    for (const Retyping &retyping : std::exchange(flow.retypings, {}))
        catalog::remove(retyping);
}

Vec<int32> capture_ids(const FlowOptions &options)
{
    Vec<int32> ids;
    if (options.capture_id)
        ids.push(*options.capture_id);
    for (const FlowCapture &link : links_of(options))
        ids.push(link.capture_id);
    return ids;
}

Vec<Capture> captures_of(const FlowOptions &options)
{
    Vec<Capture> captures;
    for (const int32 id : capture_ids(options))
        captures.append(catalog::select<Capture>("pkey", id));
    return captures;
}

const char *as_of_body_start(Oid target)
{
    return psprintf("SELECT * FROM %s WHERE ", pg::qualified_name(target));
}

void as_flow(const Flow &flow, Action body)
{
    naming_flow_in_errors(flow, [&] { pg::as_owner(pg::owner_of(flow.target()), flow.options.time_zone, body); });
}

} // namespace cdc
