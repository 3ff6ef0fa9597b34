#include "flow/create.h"

#include "capture/rewind.h"
#include "capture/track.h"
#include "capture/transaction.h"
#include "catalog/counter.h"
#include "catalog/locks.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/adjust.h"
#include "flow/batch.h"
#include "flow/fit.h"
#include "flow/graph.h"
#include "flow/options.h"
#include "pg/error.h"
#include "pg/session.h"
#include "source/change_batch.h"
#include "source/watermark.h"
#include "target/as_of.h"
#include "target/ledger.h"
#include "target/tables.h"

namespace cdc {

enum class StreamMode { Start, Replay };
template <>
inline constexpr std::array keywords<StreamMode>{"start", "replay"};

} // namespace cdc

namespace cdc::flow {
namespace {

// Tracks the source if need be, and keeps its capture from being purged or removed until the flow is visible.
Capture join_capture(Oid source, bool needs_deletes, bool wants_deletes)
{
    require_read_committed("create a flow that reads captured changes");
    if (!capture::find_capture(source)) {
        pg::require_owner(source, "track it, which this flow needs");
        pg::lock_existing(source, ShareRowExclusiveLock);
    }
    pg::require_select(source);
    pg::lock_existing(source, AccessShareLock);
    if (!capture::find_capture(source)) {
        capture::TrackOptions defaults;
        defaults.capture_deletes = wants_deletes;
        defaults.implicit = true;
        capture::track(source, defaults);
    }

    Capture capture = capture::require_capture(source);
    if (needs_deletes && !capture.capture_deletes) {
        if (!capture.implicit)
            fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 psprintf("%s is tracked with capture_deletes => false", pg::qualified_name(source)),
                 "Call cdc_scd.track() again with capture_deletes => true. Only a dimension with deletes => 'ignore' "
                 "can do without.");
        capture::begin_capturing_deletes(capture);
    }
    capture::restore(capture);
    catalog::take_lock(catalog::Lock::Readers, capture.id, ShareLock);
    return capture::require_capture(source);
}

void require_pollable(Oid source)
{
    pg::require_select(source);
    pg::lock_existing(source, AccessShareLock);
    if (!pg::has_rows_to_read(source) || get_rel_persistence(source) == RELPERSISTENCE_TEMP)
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s cannot be the source of a flow", pg::qualified_name(source)),
             "Use a table, view or foreign table that is not temporary.");
}

// The steps that flows and streams share, in the order of its methods.
class Creation {
public:
    Creation(const FlowOptions &options, const char *target, Oid source, bool needs_deletes)
        : name_(pg::read_table_name(target, "target"))
    {
        require_writable();
        flow.options = options;
        flow.options.time_zone = pg::session_time_zone();
        claim_existing_target(source);
        flow.progress.flow_id = flow.options.id = catalog::new_object_id();

        if (options.source_kind == SourceKind::Table || options.source_kind == SourceKind::Feed) {
            const Capture &capture =
                flow.capture.emplace(join_capture(source, needs_deletes, options.source_kind == SourceKind::Table));
            flow.options.capture_id = capture.id;
            flow.progress.repaired_version = capture.gap_version.value_or(0);
            flow.progress.checkpoint.key_checked_version = capture.key_dropped_version;
            if (capture::has_unwritten_changes(capture.id))
                capture::stamp_early();
            source::set_version(flow.progress, capture::wait_for_horizon(capture.id, capture::Own::Final).version);
        } else {
            require_pollable(source);
            flow.options.source = source;
        }

        as_owner([&] {
            if (flow.capture)
                capture::require_readable(*flow.capture);
            offer = offer_to_new(flow);
            for (const Offered &offered : offer.columns)
                flow.columns.push(new_flow_column(flow, offered));
        });
    }

    Oid finish(bool staging, std::optional<BatchRequest> first_load)
    {
        bool created = false;
        as_owner([&] {
            created = target::create_or_adopt(flow, offer, name_);
            if (!flow.is_stream())
                target::create_ledger(flow, offer);
            if (flow.options.source_kind == SourceKind::Watermark)
                source::create_watermark_tables(flow, offer, staging);
            if (flow.keeps_history())
                target::create_as_of(flow.options);
            if (!created && !flow.is_stream())
                target::ensure_index(Layout(flow, offer));
        });
        catalog::save(flow.options);
        catalog::save(flow.progress);
        catalog::remember_name(flow.options.id, pg::name_of(flow.source()));
        for (FlowColumn &column : flow.columns)
            catalog::save(column);

        if (first_load) {
            first_load->target_is_new = created;
            apply_batch(flow, *first_load);
        }
        // Building an index is far quicker than filling one.
        if (created)
            as_owner([&] { target::add_keys(flow, offer); });
        return flow.target();
    }

    Flow flow;
    Offer offer;

private:
    void claim_existing_target(Oid source)
    {
        const Oid existing = name_.lookup();
        if (!OidIsValid(existing))
            return;
        pg::require_owner(existing, "make it a target");
        refuse_cycle(existing, source);
        catalog::take_lock(catalog::Lock::Flow, existing, ExclusiveLock);
        pg::lock_existing(existing, RowExclusiveLock);
        flow.options.target = existing;
        owner_ = pg::owner_of(existing);
    }

    void as_owner(Action body) const { pg::as_owner(owner_, flow.options.time_zone, body); }

    pg::TableName name_;
    Oid owner_ = GetUserId();
};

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

void advise_on_index(const Flow &flow)
{
    const char kind = get_rel_relkind(flow.source());
    const char *column = flow.in_role(&FlowColumn::order_position)[0]->source_name;
    if (kind != RELKIND_VIEW && kind != RELKIND_FOREIGN_TABLE && !pg::has_index_starting_with(flow.source(), column))
        ereport(
            NOTICE,
            errmsg("%s has no index on \"%s\", so every batch will scan it", pg::qualified_name(flow.source()), column),
            errhint("Run: CREATE INDEX ON %s (%s)", pg::qualified_name(flow.source()), quote_identifier(column)));
}

Version first_version_from(const Capture &capture, TimestampTz time, Version known, Version newest, Snapshot snapshot)
{
    const std::optional<TimestampTz> purged = catalog::get<CapturePurge>(capture.id).purged_until;
    const TimestampTz oldest = std::max(capture.complete_since.value_or(DT_NOBEGIN), purged ? *purged + 1 : DT_NOBEGIN);
    if (time < oldest || time > GetCurrentTimestamp())
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("from_timestamp %s is not available in %s: the range available is from the oldest, %s, to now",
                      pg::to_text(TimestampTzGetDatum(time), TIMESTAMPTZOID), pg::qualified_name(capture.change_table),
                      pg::to_text(TimestampTzGetDatum(oldest), TIMESTAMPTZOID)),
             time < oldest ? "Earlier changes were purged, or are from before complete capture began."
                           : "Give a time in the past.",
             psprintf("That is versions " INT64_FORMAT " to " INT64_FORMAT ".", known + 1, newest));

    Version first = newest + 1;
    capture::scan_changes(capture.change_table, {known}, snapshot, [&](capture::Change change) {
        if (change.time() >= time)
            first = std::min(first, change.version());
        else if (change.version() > newest)
            first = change.version() + 1;
        return change.time() < time;
    });
    return first;
}

// Moves a new stream's checkpoint back to just before the first version to replay.
void rewind_checkpoint(Flow &flow, const StreamArguments &arguments)
{
    const Capture &capture = flow.captured();
    const Version newest = flow.progress.checkpoint.version.value_or(0);
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        const Version known = capture::oldest_known(capture, capture::Need::Changes);
        const Version usable = arguments.initial_rows ? capture::oldest_known(capture, capture::Need::Rows) : known;
        const Version first = arguments.from_timestamp
                                  ? first_version_from(capture, *arguments.from_timestamp, known, newest, snapshot)
                                  : arguments.from_version.value_or(usable + 1);
        capture::require_version_within(capture, "from_version", first, usable + 1, newest + 1);
        flow.progress.checkpoint.version.reset();
        source::set_version(flow.progress, first - 1);
    });
}

} // namespace

Oid create_flow(const FlowArguments &arguments)
{
    const FlowOptions options = read_plain_options(arguments);
    Creation creation(options, arguments.target, arguments.source,
                      options.source_kind == SourceKind::Table && options.deletes != Deletes::Ignore);
    Flow &flow = creation.flow;

    assign_columns(flow, creation.offer, arguments);
    read_period_options(flow, creation.offer, arguments);
    set_conditions(flow, creation.offer, arguments);
    set_limits(flow, arguments);
    set_tracked_columns(flow, creation.offer, arguments.track_history, arguments.track_history_except);
    if (flow.keeps_previous())
        name_previous_columns(flow);
    if (options.source_kind == SourceKind::Watermark)
        advise_on_index(flow);

    const BatchRequest first_load{std::nullopt, arguments.snapshot_at};
    return creation.finish(arguments.staging, arguments.load_now ? std::optional(first_load) : std::nullopt);
}

Oid create_stream(const StreamArguments &arguments)
{
    const bool replay = read_keyword<StreamMode>(arguments.mode, "mode") == StreamMode::Replay;
    if (!replay && (arguments.from_version || arguments.from_timestamp))
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("%s does not fit mode 'start'", arguments.from_version ? "from_version" : "from_timestamp"),
             "Use mode => 'replay'.");
    if (arguments.from_version && arguments.from_timestamp)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "from_version and from_timestamp cannot both be given",
             "Keep one of the two.");

    Creation creation(FlowOptions{}, arguments.target, arguments.source, true);
    Flow &flow = creation.flow;
    flow.options.track_new_columns = false;
    if (replay)
        rewind_checkpoint(flow, arguments);

    const Vec<pg::Column> live = creation.offer.live();
    const std::optional<FlowOptions> upstream = find_flow(arguments.source);
    for (const pg::Column &offered : live) {
        const auto taken = [&](const char *name) { return pg::named(live, name) != nullptr; };
        if (!upstream || !same_text(upstream->batch_id_column, offered.name))
            flow.column(creation.offer.named(offered.name)->id)->target_name =
                is_added_column(flow.options, offered.name) ? pg::numbered_name(offered.name, taken) : offered.name;
    }

    flow.progress.loaded = !arguments.initial_rows;
    return creation.finish(false, arguments.initial_rows ? std::optional(BatchRequest{}) : std::nullopt);
}

} // namespace cdc::flow
