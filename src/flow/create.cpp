#include "flow/create.h"

#include "capture/change_table.h"
#include "capture/rewind.h"
#include "catalog/counter.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/adjust.h"
#include "flow/batch.h"
#include "flow/fit.h"
#include "flow/graph.h"
#include "flow/isolation.h"
#include "flow/locks.h"
#include "flow/options.h"
#include "pg/error.h"
#include "pg/session.h"
#include "source/kinds.h"
#include "target/tables.h"

namespace cdc {

enum class StreamMode { Start, Replay };
template <>
inline constexpr std::array keywords<StreamMode>{"start", "replay"};

} // namespace cdc

namespace cdc::flow {
namespace {

// The steps that flows and streams share, in the order of its methods.
class Creation {
public:
    Creation(const FlowOptions &options, const char *target, Oid source) : name_(pg::read_table_name(target, "target"))
    {
        require_writable();
        flow.options = options;
        flow.options.time_zone = pg::session_time_zone();
        claim_existing_target(source);
        flow.progress.flow_id = flow.options.id = catalog::new_object_id();

        source_ = &source::open_source(flow);
        if (source_->kind().is(SourceKind::Captured))
            require_read_committed("create a flow that reads captured changes");
        source_->attach(flow, source);
        as_owner([&] {
            offer = source_->first_offer();
            for (const Offered &offered : offer.columns)
                flow.columns.push(new_flow_column(flow, offered));
        });
    }

    Oid finish(bool staging, std::optional<BatchRequest> first_load)
    {
        source_->vet_options(offer);
        bool created = false;
        as_owner([&] {
            created = target::provide_target(flow, offer, name_);
            source_->create_tables(flow, offer, staging);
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
        lock_records(existing, RowExclusiveLock);
        flow.options.target = existing;
        owner_ = pg::owner_of(existing);
    }

    void as_owner(Action body) const { pg::as_owner(owner_, flow.options.time_zone, body); }

    pg::TableName name_;
    Oid owner_ = GetUserId();
    source::Source *source_;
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
    const Capture &capture = flow.captures[0];
    const Version newest = flow.checkpoint().applied();
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        const Version known = capture::oldest_known(capture, capture::Need::Changes);
        const Version usable = arguments.initial_rows ? capture::oldest_known(capture, capture::Need::Rows) : known;
        const Version first = arguments.from_timestamp
                                  ? first_version_from(capture, *arguments.from_timestamp, known, newest, snapshot)
                                  : arguments.from_version.value_or(usable + 1);
        capture::require_version_within(capture, "from_version", first, usable + 1, newest + 1);
        flow.progress.checkpoint.version.reset();
        flow.progress.checkpoint.advance_to(first - 1);
    });
}

} // namespace

Oid create_flow(const FlowArguments &arguments)
{
    const FlowOptions options = read_plain_options(arguments);
    Creation creation(options, arguments.target, arguments.source);
    Flow &flow = creation.flow;

    assign_columns(flow, creation.offer, arguments);
    read_period_options(flow, creation.offer, arguments);
    set_conditions(flow, creation.offer, arguments);
    set_limits(flow, arguments);
    set_tracked_columns(flow, creation.offer, arguments.track_history, arguments.track_history_except);
    if (flow.keeps_previous())
        name_previous_columns(flow);

    const BatchRequest first_load{{std::nullopt, arguments.snapshot_at}};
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

    FlowOptions options;
    options.source_kind = source::kind_of(options).name;
    Creation creation(options, arguments.target, arguments.source);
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
