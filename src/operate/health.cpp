#include "operate/health.h"

#include "capture/mirror.h"
#include "capture/purge.h"
#include "capture/track.h"
#include "capture/trigger_setup.h"
#include "capture/versions.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "operate/audit.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::operate {
namespace {

using flow::Trouble;
using Troubles = Vec<Trouble>;

// A flow's latest batch that rejected rows.
struct Rejection {
    int32 flow_id;
    int64 batch_id;
    int64 count;
    const char *reason;
};

// Those of the last day. It probes two indexes for each flow, however long the audit is.
Vec<Rejection> recent_rejections(TimestampTz now)
{
    MemoryContext caller = CurrentMemoryContext;
    Vec<Rejection> found;
    pg::Sql sql;
    sql << "SELECT f.id, r.batch_id, b.rejected, r.reason FROM cdc_scd.flow f, "
           "LATERAL (SELECT * FROM cdc_scd.reject WHERE flow_id = f.id "
           "ORDER BY batch_id DESC, ordinal DESC LIMIT 1) r, "
           "LATERAL (SELECT * FROM cdc_scd.batch WHERE batch_id = r.batch_id LIMIT 1) b WHERE b.finished_at > $1";
    pg::privileged([&] {
        pg::query(sql, {{TIMESTAMPTZOID, TimestampTzGetDatum(now - USECS_PER_DAY)}}, [&](TupleTableSlot *row) {
            const Datum *values = row->tts_values;
            found.push({DatumGetInt32(values[0]), DatumGetInt64(values[1]), DatumGetInt64(values[2]),
                        MemoryContextStrdup(caller, TextDatumGetCString(values[3]))});
            return true;
        });
    });
    return found;
}

// A sentence to follow the one about the first table whose triggers are off, if there are others.
const char *other_lapses(const Capture &capture)
{
    constexpr int most_named = 3;
    Vec<Oid> tables;
    for (const Oid table : capture::tables_with_triggers(capture, capture.source)) {
        if (!capture::trigger_problems(capture, table).empty())
            tables.push(table);
    }
    const int others = tables.size() - 1;
    if (others < 1)
        return "";
    pg::Sql names;
    pg::Separator comma;
    for (int i = 1; i <= std::min(others, most_named); i++)
        names << comma() << pg::Table{tables[i]};
    return psprintf(" Triggers are also off on %d %s: %s%s", others, others == 1 ? "partition" : "partitions",
                    names.text(), others > most_named ? ", ..." : ".");
}

// Why changes of a capture may be going unseen, or null.
const char *blindness_of(const Capture &capture)
{
    if (!pg::exists(capture.source))
        return nullptr;
    if (const Vec<const char *> spots = capture::blind_spots(capture); !spots.empty())
        return psprintf("%s%s", spots[0], other_lapses(capture));
    if (!capture::is_mirrored(capture))
        return "The source's columns changed while event triggers were off.";
    return capture.complete_from ? nullptr : "Changes to the source went unseen.";
}

// The same for one of its flows, which goes on lacking those changes once the triggers are back.
const char *blindness_of(const Flow &flow, const Capture &capture)
{
    // A flow that has stopped for unseen rows has said so.
    if (flow::is_broken(flow, capture) || !pg::exists(capture.source))
        return nullptr;
    if (const char *blindness = blindness_of(capture))
        return blindness;
    if (!flow::has_miss(flow, capture))
        return nullptr;
    return psprintf("It may have missed changes while the triggers on %s were off.",
                    pg::qualified_name(capture.source));
}

class Checkup {
public:
    explicit Checkup(const Interval &max_lag) : max_lag_(max_lag) {}

    bool may_see(Oid owned) const { return is_monitor_ ? pg::exists(owned) : pg::is_own(owned); }
    void check_flow(int32 id, Troubles &troubles) const;
    // `told` are the problems that the caller's flows on this capture have reported.
    void check_capture(int32 id, const Vec<const char *> &told, Troubles &troubles) const;

private:
    std::optional<Trouble> stopped(const Flow &flow) const;
    std::optional<Trouble> behind(const Flow &flow, const Capture &capture) const;
    std::optional<Trouble> future(const Flow &flow) const;
    std::optional<Trouble> rejects(const Flow &flow) const;
    std::optional<Trouble> pinned(const Capture &capture, const FlowOptions &flow) const;

    Interval max_lag_;
    TimestampTz now_ = GetCurrentTimestamp();
    bool is_monitor_ = has_privs_of_role(GetUserId(), ROLE_PG_MONITOR);
    capture::Floors floors_{capture::Own::Open};
    Vec<Rejection> rejections_ = recent_rejections(now_);
};

// An error's text may quote a row, so only the flow's owner gets it.
Trouble from_error(Oid owned, const char *problem, const char *message, const char *hint)
{
    if (!pg::is_own(owned))
        return {problem, "The cause is shown only to the owner.", "Call cdc_scd.health() as the owner."};
    return {problem, message,
            hint != nullptr ? hint : "Remove the cause. The changes wait, and the next run applies them."};
}

std::optional<Trouble> Checkup::stopped(const Flow &flow) const
{
    const ErrorData *error = pg::attempt([&] { flow::require_able_to_go_on(flow); });
    return error != nullptr ? std::optional(from_error(flow.target(), "stopped", error->message, error->hint))
                            : std::nullopt;
}

std::optional<Trouble> Checkup::behind(const Flow &flow, const Capture &capture) const
{
    const std::optional<capture::Pending> pending = oldest_pending(flow.options, capture);
    if (!pending || pg::compare_age(pending->time, now_, max_lag_) <= 0)
        return std::nullopt;
    const char *detail = psprintf("Its oldest pending change is from %s.",
                                  pg::to_text(TimestampTzGetDatum(pending->time), TIMESTAMPTZOID));
    if (floors_.limit(capture.id, pending->version) < pending->version)
        return Trouble{"behind", psprintf("%s An open or prepared transaction holds it back.", detail),
                       "End that transaction. See pg_prepared_xacts and pg_stat_activity."};
    if (flow.progress.paused)
        return Trouble{"behind", detail, psprintf("Call cdc_scd.resume(%s).", flow.argument())};
    return Trouble{"behind", detail, psprintf("Run CALL cdc_scd.run(%s), and check its schedule.", flow.argument())};
}

std::optional<Trouble> Checkup::future(const Flow &flow) const
{
    const TimestampTz tomorrow = now_ + USECS_PER_DAY;
    const char *ahead = nullptr;
    const auto check = [&](const char *text, Oid oid) {
        if (text == nullptr || ahead != nullptr || !pg::is_date_or_time(oid))
            return;
        pg::as_owner(GetUserId(), flow.options.time_zone, [&] {
            const pg::Type type = pg::plain_type(oid);
            if (pg::compare(pg::from_text(text, type), pg::instant_as(tomorrow, type), type) > 0)
                ahead = text;
        });
    };
    const Vec<FlowColumn *> order = flow.in_role(&FlowColumn::order_position);
    for (int i = 0; i < std::min(order.size(), flow.checkpoint().watermark.size()); i++)
        check(flow.checkpoint().watermark[i], order[i]->type);
    if (const Vec<FlowColumn *> sequence = flow.in_role(&FlowColumn::sequence_position); !sequence.empty())
        check(flow.progress.newest, sequence[0]->type);
    if (ahead == nullptr && flow.checkpoint().clock > tomorrow)
        ahead = pg::to_text(TimestampTzGetDatum(*flow.checkpoint().clock), TIMESTAMPTZOID);
    if (ahead == nullptr)
        return std::nullopt;
    return Trouble{
        "future",
        psprintf("It has reached %s, so changes with earlier times are missed, refused or overruled.",
                 pg::is_own(flow.target()) ? ahead : "a time more than a day ahead"),
        psprintf("If that time is a mistake, correct the source, and call cdc_scd.reset_flow(%s, ...) with a "
                 "time between the last real one and that.",
                 flow.argument())};
}

std::optional<Trouble> Checkup::rejects(const Flow &flow) const
{
    const Rejection *last = rejections_.find([&](const Rejection &found) { return found.flow_id == flow.options.id; });
    if (last == nullptr)
        return std::nullopt;
    return Trouble{"rejects",
                   psprintf("Batch " INT64_FORMAT " rejected " INT64_FORMAT " %s%s.", last->batch_id, last->count,
                            last->count == 1 ? "row" : "rows",
                            pg::is_own(flow.target()) ? psprintf(": %s", last->reason) : ""),
                   "See cdc_scd.rejects, and correct the rows in the source."};
}

void Checkup::check_flow(int32 id, Troubles &troubles) const
{
    const std::optional<FlowOptions> options = catalog::find<FlowOptions>("pkey", id);
    if (!options)
        return;
    Flow flow = load_flow(*options);
    if (const Oid successor = catalog::find_successor(flow.options); OidIsValid(successor))
        flow.options.source = successor;
    const auto add = [&](std::optional<Trouble> trouble) {
        if (trouble)
            troubles.push(*trouble);
    };

    if (flow.progress.paused)
        add(Trouble{"paused", "cdc_scd.run() skips it, and its changes wait.",
                    psprintf("Call cdc_scd.resume(%s).", flow.argument())});
    add(flow::source_trouble(flow));
    // With nothing to read, its applies fail for the reason just given.
    if (flow.is_cut_off())
        return;
    const std::optional<Trouble> stop = stopped(flow);
    add(stop);
    if (!stop && flow.progress.last_error != nullptr)
        add(from_error(flow.target(), "failing", flow.progress.last_error, flow.progress.last_hint));
    for (const Capture &capture : flow.captures) {
        if (const char *blindness = blindness_of(flow, capture))
            add(Trouble{"trigger", blindness, flow::repair_hint(flow, capture)});
        if (!troubles.find([](const Trouble &found) { return same_text(found.problem, "behind"); }))
            add(behind(flow, capture));
    }
    add(future(flow));
    add(rejects(flow));
}

std::optional<Trouble> Checkup::pinned(const Capture &capture, const FlowOptions &flow) const
{
    if (!pg::exists(flow.target) || pg::owner_of(flow.target) == pg::owner_of(capture.source))
        return std::nullopt;
    const std::optional<capture::Pending> pending = oldest_pending(flow, capture);
    if (!pending || !capture::has_expired(capture, pending->time, now_))
        return std::nullopt;
    return Trouble{
        "pinned",
        psprintf("Flow %s of role %s has not applied changes that are past their retention.",
                 pg::qualified_name(flow.target),
                 quote_identifier(GetUserNameFromId(pg::owner_of(flow.target), false))),
        psprintf(
            "Ask that role to run or drop it. cdc_scd.untrack(%s, force => true) takes the source from all its flows.",
            quote_literal_cstr(pg::qualified_name(capture.source)))};
}

void Checkup::check_capture(int32 id, const Vec<const char *> &told, Troubles &troubles) const
{
    const std::optional<Capture> capture = catalog::find<Capture>("pkey", id);
    if (!capture || !pg::exists(capture->source))
        return;
    const auto track = [](Oid table) {
        return psprintf("cdc_scd.track(%s), with its options", quote_literal_cstr(pg::qualified_name(table)));
    };

    const bool is_told = has_name(told, "trigger") || has_name(told, "stopped");
    if (const char *blindness = is_told ? nullptr : blindness_of(*capture))
        troubles.push({"trigger", blindness, psprintf("Call %s.", track(capture->source))});
    const Oid namesake = catalog::find_namesake(id, capture->source);
    if (OidIsValid(namesake) && !capture->implicit && !has_name(told, "source replaced"))
        troubles.push(
            {"source replaced",
             psprintf("The table used to be called %s. Another relation has that name now.",
                      pg::qualified_name(namesake)),
             psprintf("Track that one, and untrack this. If this is the one meant, call %s.", track(capture->source))});
    for (const FlowOptions &flow : catalog::flows_reading(id)) {
        if (const std::optional<Trouble> trouble = pinned(*capture, flow))
            troubles.push(*trouble);
    }
}

// One damaged flow must not hide the others. With no locks, a commit in the middle can also cause an error, but only
// once.
Troubles examine(Oid owned, const char *problem, Callback<void(Troubles &)> check)
{
    Troubles troubles;
    const ErrorData *error = nullptr;
    for (int tries = 0; tries < 2; tries++) {
        troubles.clear();
        error = pg::attempt([&] { check(troubles); });
        if (error == nullptr)
            return troubles;
    }
    if (pg::exists(owned) && !troubles.find([&](const Trouble &found) { return same_text(found.problem, problem); }))
        troubles.push(from_error(owned, problem, error->message, error->hint));
    return troubles;
}

} // namespace

void health(std::optional<Oid> relation, const Interval &max_lag, Callback<void(Oid, const flow::Trouble &)> report)
{
    const Vec<FlowOptions> flows =
        relation ? catalog::select<FlowOptions>("by_target", *relation) : catalog::select_all<FlowOptions>();
    const Vec<Capture> captures =
        relation ? catalog::select<Capture>("by_source", *relation) : catalog::select_all<Capture>();
    if (relation && flows.empty() && captures.empty())
        fail(ERRCODE_UNDEFINED_OBJECT,
             psprintf("%s is neither the target of a flow nor tracked", pg::qualified_name(*relation)),
             "A flow is named by its target. With no argument, cdc_scd.health() checks all of yours.");

    const Checkup checkup(max_lag);
    MemoryContext scratch = new_context();
    struct Told {
        int32 capture_id;
        const char *problem;
    };
    Vec<Told> told;
    for (const FlowOptions &flow : flows) {
        per_row(scratch, [&] {
            if (!checkup.may_see(flow.target))
                return;
            for (const Trouble &trouble :
                 examine(flow.target, "stopped", [&](Troubles &found) { checkup.check_flow(flow.id, found); })) {
                report(flow.target, trouble);
                for (const int32 id : capture_ids(flow))
                    told.push({id, trouble.problem});
            }
        });
    }
    for (const Capture &capture : captures) {
        per_row(scratch, [&] {
            if (!checkup.may_see(capture.change_table))
                return;
            Vec<const char *> problems;
            for (const auto &[id, problem] : told) {
                if (id == capture.id)
                    problems.push(problem);
            }
            for (const Trouble &trouble : examine(capture.change_table, "trigger", [&](Troubles &found) {
                     checkup.check_capture(capture.id, problems, found);
                 }))
                report(capture.source, trouble);
        });
    }
}

} // namespace cdc::operate
