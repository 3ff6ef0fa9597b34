#include "migrate/keys.h"

#include "capture/track.h"
#include "capture/versions.h"
#include "catalog/store.h"
#include "catalog/succession.h"
#include "pg/spi.h"
#include "source/kinds.h"

namespace cdc::migrate {
namespace {

// A dropped index no longer tells its table, but the statement still has that locked.
bool is_locked_for_ddl(Oid table)
{
    const LOCKTAG tag = pg::lock_tag_of(table);
    return pg::holds_lock(tag, AccessExclusiveLock) || pg::holds_lock(tag, ShareUpdateExclusiveLock);
}

bool has_lost_key(const Capture &capture, const FlowOptions &flow)
{
    if (flow.reads_view)
        return source::kind_of(flow).is(SourceKind::InOrder) && pg::primary_key_of(capture.source).empty();
    if (!source::kind_of(flow).is(SourceKind::UniqueKeys))
        return false;
    const Vec<CaptureColumn> captured = catalog::select<CaptureColumn>("pkey", capture.id);
    // The flow's own names lag behind a rename.
    Vec<const char *> keys;
    for (const FlowColumn &column : catalog::select<FlowColumn>("pkey", flow.id)) {
        if (const CaptureColumn *heir = column.key_position ? catalog::heir_of(captured, column.id) : nullptr)
            keys.push(heir->source_name);
    }
    return !pg::is_unique_on(capture.source, keys);
}

void mark(Oid source)
{
    if (std::optional<Capture> capture = capture::lock_capture(source)) {
        capture->key_dropped_version = capture::draw_marker();
        catalog::save(*capture);
    }
}

} // namespace

void note_dropped_keys()
{
    for (const Capture &capture : catalog::select_all<Capture>()) {
        const auto needs_it = [&](const FlowOptions &flow) { return has_lost_key(capture, flow); };
        if (is_locked_for_ddl(capture.source) && pg::exists(capture.source) &&
            catalog::flows_reading(capture.id).find(needs_it))
            mark(capture.source);
    }
}

void note_added_key(Oid table)
{
    if (capture::find_capture(table) &&
        !pg::query_texts(
             pg::Sql() << "SELECT ''::text FROM pg_index WHERE indrelid = $1 AND indisunique AND NOT indisready",
             {{OIDOID, ObjectIdGetDatum(table)}})
             .empty())
        mark(table);
}

} // namespace cdc::migrate
