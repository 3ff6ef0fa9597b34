#include "capture/lapses.h"

#include "capture/trigger_setup.h"
#include "capture/versions.h"
#include "catalog/store.h"
#include "pg/relation.h"

namespace cdc::capture {
namespace {

void record_lapse(const Capture &capture, Oid table)
{
    if (catalog::select<Lapse>("pkey", table).find([&](const Lapse &known) { return known.capture_id == capture.id; }))
        return;
    Lapse lapse;
    lapse.relation = table;
    lapse.capture_id = capture.id;
    catalog::save(lapse);
}

// The table may have been mended or detached since.
const char *problem_of(const Capture &capture, const Lapse &lapse)
{
    if (!pg::self_and_ancestors(lapse.relation).contains(capture.source) || has_left(capture, lapse.relation))
        return nullptr;
    const Vec<const char *> problems = trigger_problems(capture, lapse.relation);
    return problems.empty() ? nullptr : problems[0];
}

} // namespace

const char *find_lapse(const Capture &capture, Oid touched)
{
    const Vec<Lapse> known = catalog::select<Lapse>("by_capture", capture.id);
    // Nothing tells then where the trouble was, as after an upgrade.
    const bool looks_at_all = !capture.complete_from && known.empty();

    const char *found = nullptr;
    for (const Oid table : tables_with_triggers(capture, looks_at_all ? capture.source : touched)) {
        if (const Vec<const char *> problems = trigger_problems(capture, table); !problems.empty()) {
            record_lapse(capture, table);
            found = found != nullptr ? found : problems[0];
        }
    }
    for (const Lapse *lapse = known.begin(); found == nullptr && lapse != known.end(); lapse++) {
        found = problem_of(capture, *lapse);
        if (found == nullptr)
            catalog::remove(*lapse);
    }
    return found;
}

void forget_lapses(const Capture &capture)
{
    for (const Lapse &lapse : catalog::select<Lapse>("by_capture", capture.id))
        catalog::remove(lapse);
}

void forget_lapses_of_table(Oid table)
{
    for (const Lapse &lapse : catalog::select<Lapse>("pkey", table))
        catalog::remove(lapse);
}

void note_misses(const Capture &capture)
{
    catalog::remove_where(Miss::table, "pkey", capture.id);
    for (const FlowOptions &flow : catalog::flows_reading(capture.id)) {
        Miss miss;
        miss.capture_id = capture.id;
        miss.flow_id = flow.id;
        miss.version = draw_marker();
        catalog::save(miss);
    }
}

Version last_miss(int32 capture_id, int32 flow_id)
{
    const Miss *miss =
        catalog::select<Miss>("pkey", capture_id).find([&](const Miss &other) { return other.flow_id == flow_id; });
    return miss != nullptr ? miss->version : 0;
}

} // namespace cdc::capture
