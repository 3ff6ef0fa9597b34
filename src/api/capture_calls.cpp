// The SQL functions for captures.

#include "api/call.h"
#include "capture/purge.h"
#include "capture/time_travel.h"
#include "capture/track.h"
#include "capture/versions.h"
#include "catalog/store.h"
#include "flow/served.h"
#include "pg/give_way.h"

using namespace cdc;

namespace {

Capture readable_capture(api::Call &call)
{
    const Capture tracked = capture::require_capture(call.relation("source"));
    if (pg_class_aclcheck(tracked.change_table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
        pg::require_select(tracked.source);
    return tracked;
}

} // namespace

CDC_FUNCTION(track)
{
    const Oid source = call.relation("source");
    capture::TrackOptions options;
    options.columns = call.optional_string("columns");
    options.except_columns = call.optional_string("except_columns");
    if (const char *name = call.optional_string("change_table"))
        options.change_table = pg::read_table_name(name, "change_table");
    options.capture_deletes = call.boolean("capture_deletes");
    options.retention = call.duration("retention");
    options.context = call.boolean("context");
    options.require_acceptable = flow::require_flows_served;
    Oid change_table = InvalidOid;
    pg::giving_way([&] { change_table = capture::track(source, options).change_table; });
    return ObjectIdGetDatum(change_table);
}

CDC_FUNCTION(untrack)
{
    const Oid source = call.relation("source");
    const bool drop_changes = call.boolean("drop_changes");
    const bool force = call.boolean("force");
    pg::giving_way([&] { capture::untrack(source, drop_changes, force); });
    return 0;
}

CDC_FUNCTION(current_version)
{
    return Int64GetDatum(capture::durable_horizon(readable_capture(call).id));
}

CDC_FUNCTION(version_at)
{
    return Int64GetDatum(capture::version_at(readable_capture(call), call.time("instant")));
}

CDC_FUNCTION(table_at)
{
    const Oid source = call.table_of_row("source");
    const Version version = call.bigint("version");
    call.start_set();
    with_scratch_memory([&] {
        capture::table_at(source, version, [&](TupleTableSlot *row) { call.emit(row->tts_values, row->tts_isnull); });
    });
    return 0;
}

CDC_FUNCTION(net_changes)
{
    const Oid change_table = call.table_of_row("change_table");
    const std::optional<Version> from = call.optional_bigint("from_version");
    const std::optional<Version> to = call.optional_bigint("to_version");
    call.start_set();
    with_scratch_memory([&] {
        capture::net_changes(change_table, from, to,
                             [&](TupleTableSlot *row) { call.emit(row->tts_values, row->tts_isnull); });
    });
    return 0;
}

CDC_FUNCTION(purge)
{
    const std::optional<Oid> source = call.optional_relation("source");
    if (source)
        pg::require_owner(*source, "purge its changes");

    int64 removed = 0;
    for (const Capture &tracked :
         source ? Vec<Capture>{capture::require_capture(*source)} : catalog::select_all<Capture>()) {
        if (source || pg::is_own(tracked.change_table))
            with_scratch_memory([&] { removed += capture::purge(tracked, PG_INT64_MAX).rows; });
    }
    return Int64GetDatum(removed);
}
