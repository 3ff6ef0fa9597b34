#include "flow/create_stream.h"

#include "capture/rewind.h"
#include "capture/time_travel.h"
#include "flow/creation.h"
#include "flow/draft.h"
#include "pg/session.h"
#include "source/kinds.h"

namespace cdc {

enum class StreamMode { Start, Replay };
template <>
inline constexpr std::array keywords<StreamMode>{"start", "replay"};

} // namespace cdc

namespace cdc::flow {
namespace {

// Moves a new stream's checkpoint back to just before the first version to replay.
void rewind_checkpoint(Flow &flow)
{
    const FlowOptions &start = flow.options;
    const Capture &capture = flow.captures[0];
    const Version newest = flow.checkpoint().applied();
    pg::with_latest_snapshot([&](Snapshot snapshot) {
        const Version known = capture::oldest_known(capture, capture::Need::Changes);
        const Version usable = start.initial_rows ? capture::oldest_known(capture, capture::Need::Rows) : known;
        const Version first =
            start.from_timestamp ? capture::first_version_from(capture, {"from_timestamp", *start.from_timestamp, true},
                                                               {known, newest}, snapshot)
                                 : start.from_version.value_or(usable + 1);
        capture::require_version_within(capture, "from_version", first, usable + 1, newest + 1);
        flow.progress.checkpoint.version.reset();
        flow.progress.checkpoint.advance_to(first - 1);
    });
}

} // namespace

Oid create_stream(const pg::Arguments &given)
{
    const char *target = given.string("target");
    const Oid source = given.relation("source");
    Flow flow;
    FlowOptions &start = flow.options;
    start.from_version = given.optional_bigint("from_version");
    start.from_timestamp = given.optional_time("from_timestamp");
    start.initial_rows = given.boolean("initial_rows");
    start.replays = read_keyword<StreamMode>(given.string("mode"), "mode") == StreamMode::Replay;
    if (!start.replays && (start.from_version || start.from_timestamp))
        fail(ERRCODE_INVALID_PARAMETER_VALUE,
             psprintf("%s does not fit mode 'start'", start.from_version ? "from_version" : "from_timestamp"),
             "Use mode => 'replay'.");
    if (start.from_version && start.from_timestamp)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "from_version and from_timestamp cannot both be given",
             "Keep one of the two.");

    flow.options.source_kind = source::kind_of(flow.options).name;
    flow.options.track_new_columns = false;
    Creation creation(flow, target, source);
    if (start.replays)
        rewind_checkpoint(flow);

    const Vec<pg::Column> live = creation.offer().live();
    for (const pg::Column &offered : live) {
        const auto taken = [&](const char *name) { return pg::named(live, name) != nullptr; };
        if (!is_batch_id_of(source, offered.name))
            flow.column(creation.offer().named(offered.name)->id)->target_name =
                is_added_column(flow.options, offered.name) ? pg::numbered_name(offered.name, taken) : offered.name;
    }

    flow.progress.loaded = !start.initial_rows;
    return creation.finish(false, start.initial_rows ? std::optional(source::Limit{}) : std::nullopt);
}

} // namespace cdc::flow
