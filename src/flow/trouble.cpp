#include "flow/trouble.h"

#include "capture/lapses.h"
#include "capture/track.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "model/condition.h"
#include "pg/error.h"
#include "source/kinds.h"
#include "target/essentials.h"
#include "target/ledger.h"

namespace cdc::flow {
namespace {

void require_unbroken(const Flow &flow, const Capture &capture)
{
    if (!is_broken(flow, capture))
        return;
    const char *obstacle = pg::exists(capture.source) ? capture::untrackable(capture.source) : nullptr;
    const char *hint = obstacle == nullptr
                           ? repair_hint(flow, capture)
                           : psprintf("The source cannot be tracked: %s. Undo that and call cdc_scd.repair(%s), "
                                      "or use a flow with source_kind 'watermark' or 'snapshot'.",
                                      obstacle, flow.argument());
    if (flow.has_gap(capture))
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("flow %s has stopped until repair: rows of its source went unseen", flow.name()), hint,
             psprintf("The cause: %s.", capture.gap_reason));
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
         psprintf("flow %s has stopped: its source %s has inheritance children, whose rows are not captured",
                  flow.name(), pg::qualified_name(capture.source)),
         hint);
}

// A view goes on reading a table that was swapped out.
std::optional<Trouble> replaced_table(const Flow &flow)
{
    for (const Capture &capture : flow.captures) {
        const Oid namesake =
            pg::exists(capture.source) ? catalog::find_namesake(capture.id, capture.source) : InvalidOid;
        if (!OidIsValid(namesake) || get_rel_relkind(namesake) == RELKIND_VIEW ||
            flow.captures.find([&](const Capture &other) { return other.source == namesake; }) != nullptr)
            continue;
        const char *name = pg::qualified_name(capture.source);
        return Trouble{
            "source replaced",
            psprintf("Its view reads %s, which used to be called %s. Another table has that name now.", name,
                     pg::qualified_name(namesake)),
            psprintf(
                "Create the view again. If it reads the table that is meant, call cdc_scd.track(%s), with its options.",
                quote_literal_cstr(name))};
    }
    return std::nullopt;
}

const char *as_argument(Oid relation)
{
    return OidIsValid(relation) ? quote_literal_cstr(pg::qualified_name(relation)) : "...";
}

// For a flow that would take another relation of the same name.
Trouble missing_relation(const Flow &flow, Oid namesake)
{
    const bool is_view = flow.options.reads_view;
    const char *detail =
        is_view ? "Its view was dropped. The changes to its tables are kept." : "Its source was dropped.";
    if (OidIsValid(namesake))
        detail =
            psprintf("%s The flow does not take %s, which has another owner.", detail, pg::qualified_name(namesake));
    return {"source gone", detail,
            psprintf("Create the %s again, with the same owner or the flow's. Or call cdc_scd.alter_flow(%s, source => "
                     "%s), or cdc_scd.drop_flow(%s).",
                     is_view ? "view" : "source", flow.argument(), as_argument(namesake), flow.argument())};
}

} // namespace

std::optional<Trouble> source_trouble(const Flow &flow)
{
    const bool gone = !pg::exists(flow.source());
    const Oid namesake = catalog::find_namesake(flow.options.id, flow.source());
    if (!gone && !OidIsValid(namesake))
        return flow.options.reads_view ? replaced_table(flow) : std::nullopt;

    if (gone && !flow.options.capture_id && catalog::has_known_name(flow.options.id))
        return missing_relation(flow, namesake);

    const char *call = psprintf("cdc_scd.alter_flow(%s, source => %s)", flow.argument(), as_argument(namesake));
    if (!gone)
        return Trouble{
            "source replaced",
            psprintf("The flow reads %s, which used to be called %s. Another relation has that name now.",
                     pg::qualified_name(flow.source()), pg::qualified_name(namesake)),
            psprintf("To read that one, call %s. If the present one is meant, name it there instead.", call)};

    const char *detail = flow.options.capture_id || flow.options.reads_view
                             ? "Its source was dropped, or is no longer tracked."
                             : "Its source was dropped.";
    if (OidIsValid(namesake))
        detail = psprintf("%s The flow does not read what is called %s now.", detail, pg::qualified_name(namesake));
    return Trouble{"source gone", detail, psprintf("Call %s, or cdc_scd.drop_flow(%s).", call, flow.argument())};
}

void warn_of_troubles(const Flow &flow)
{
    if (const std::optional<Trouble> trouble = source_trouble(flow))
        ereport(WARNING, errmsg("flow %s: %s", flow.name(), trouble->problem), errdetail("%s", trouble->detail),
                errhint("%s", trouble->hint));
    for (const Capture &capture : flow.captures) {
        if (!capture.complete_from && OidIsValid(capture.source))
            warn(psprintf("flow %s may be missing changes: a trigger on its source is missing or not ENABLE ALWAYS",
                          flow.name()),
                 repair_hint(flow, capture));
    }
}

const char *repair_hint(const Flow &flow, const Capture &capture)
{
    const bool needs_owner = !capture.complete_from && pg::exists(capture.source) &&
                             !has_privs_of_role(pg::owner_of(flow.target()), pg::owner_of(capture.source));
    return needs_owner
               ? psprintf(
                     "Have the owner of %s call cdc_scd.track() again, with its options. Then call cdc_scd.repair(%s).",
                     pg::qualified_name(capture.source), flow.argument())
               : psprintf("Call cdc_scd.repair(%s).", flow.argument());
}

bool is_broken(const Flow &flow, const Capture &capture)
{
    // Other extensions make child tables without firing an event trigger.
    return flow.has_gap(capture) || pg::has_inheritance_children(capture.source);
}

void require_no_children(const Flow &flow)
{
    // A stream only appends.
    if (flow.is_stream())
        return;
    for (const Oid table : flow.indexed_tables()) {
        if (pg::has_inheritance_children(table))
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("flow %s has stopped: %s has inheritance children", flow.name(), pg::qualified_name(table)),
                 "Move their rows back and drop them, and apply again. To divide a target, use a partitioned table.");
    }
}

void require_not_stopped(const Flow &flow)
{
    require_no_children(flow);
    for (const Capture &capture : flow.captures)
        require_unbroken(flow, capture);
}

void require_able_to_go_on(const Flow &flow)
{
    const source::Source &source = source::open_source(flow);
    const Offer offer = source.offer();
    target::require_essential_columns(flow, offer);
    require_conditions_to_fit(flow, offer);
    target::require_ledger(flow);
    require_not_stopped(flow);
    source.require_able_to_read(offer);
}

bool accept_gaps(Flow &flow)
{
    const Version earlier = flow.progress.repaired_version;
    for (const Capture &capture : flow.captures) {
        // A later gap than another capture's covers that one too.
        if (flow.has_gap(capture))
            flow.progress.repaired_version = *capture.gap_version;
    }
    if (flow.progress.repaired_version == earlier)
        return false;
    catalog::save(flow.progress);
    return true;
}

bool has_miss(const Flow &flow, const Capture &capture)
{
    const FlowCapture *link = flow.links.find([&](const FlowCapture &own) { return own.capture_id == capture.id; });
    return capture::last_miss(capture.id, flow.options.id) >
           (link != nullptr ? link->mended_version : flow.progress.mended_version);
}

bool accept_misses(Flow &flow)
{
    bool had_any = false;
    const auto accept = [&](int32 capture_id, auto &record) {
        const Version last = capture::last_miss(capture_id, flow.options.id);
        if (last <= record.mended_version)
            return;
        record.mended_version = last;
        catalog::save(record);
        had_any = true;
    };
    if (flow.options.capture_id)
        accept(*flow.options.capture_id, flow.progress);
    // Each apart, as another table's miss may have a smaller version and yet commit later.
    for (FlowCapture &link : flow.links)
        accept(link.capture_id, link);
    return had_any;
}

} // namespace cdc::flow
