#include "erasure/reach.h"

#include "catalog/store.h"
#include "flow/graph.h"
#include "flow/locks.h"
#include "pg/error.h"

namespace cdc::erasure {
namespace {

constexpr const char *action = "erase from it";

struct Found {
    Vec<FlowOptions> flows;
    Vec<Capture> captures;
    Vec<Capture> behind;

    Vec<Capture> all_captures() const
    {
        Vec<Capture> all;
        all.append(captures);
        all.append(behind);
        return all;
    }

    Vec<int32> ids() const
    {
        Vec<int32> all;
        for (const FlowOptions &flow : flows)
            all.push(flow.id);
        for (const Capture &capture : all_captures())
            all.push(capture.id);
        return all;
    }
};

Found find_own(Oid relation)
{
    Found found{flow::flows_downstream_of(relation), {}, {}};
    for (const FlowOptions &flow : found.flows) {
        pg::require_owner(flow.target, action);
        for (const Capture &capture : flow.source == relation ? captures_of(flow) : Vec<Capture>{}) {
            if (pg::exists(capture.source) && pg::is_own(capture.change_table))
                found.behind.push(capture);
        }
    }
    for (const Capture &capture : catalog::select_all<Capture>()) {
        const auto fills_it = [&](const FlowOptions &flow) { return flow::share_rows(capture.source, flow.target); };
        if (pg::exists(capture.source) &&
            (flow::share_rows(capture.source, relation) || found.flows.find(fills_it) != nullptr)) {
            pg::require_owner(capture.change_table, action);
            found.captures.push(capture);
        }
    }
    if (found.ids().empty())
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is neither a source nor a target", pg::qualified_name(relation)),
             "cdc_scd.flows and cdc_scd.captures list yours.");
    return found;
}

void lock_all(Oid relation, const Found &found)
{
    Vec<catalog::Wanted> locks{{flow::erasure_tag(relation), ExclusiveLock},
                               {pg::lock_tag_of(relation), AccessShareLock}};
    for (const FlowOptions &flow : found.flows)
        locks.append(flow::locks_of(load_flow_without_columns(flow)));
    for (const Capture &capture : found.all_captures()) {
        locks.push({catalog::lock_tag(catalog::Lock::Readers, capture.id), ExclusiveLock});
        locks.push({pg::lock_tag_of(capture.source), AccessShareLock});
        locks.push({pg::lock_tag_of(capture.change_table), RowExclusiveLock});
    }
    catalog::lock_together(locks);
}

} // namespace

Reach lock_reach(Oid relation)
{
    Found found = find_own(relation);
    // Flows may come and go while we wait.
    for (bool has_changed = true; has_changed;) {
        const Vec<int32> locked = found.ids();
        lock_all(relation, found);
        found = find_own(relation);
        has_changed = found.ids().find([&](int32 id) { return !locked.contains(id); }) != nullptr;
    }
    Reach reach{{}, std::move(found.captures), std::move(found.behind)};
    for (const FlowOptions &flow : found.flows)
        reach.flows.push(make<ReachedFlow>(flow::lock_flow(flow.target, action)));
    return reach;
}

} // namespace cdc::erasure
