#include "operate/pause.h"

#include "catalog/store.h"
#include "flow/locks.h"
#include "pg/error.h"

namespace cdc::operate {

void set_paused(Oid target, bool paused)
{
    require_writable();
    const int32 id = flow::lock_progress(target, paused ? "pause its flow" : "resume its flow").id;
    Progress progress = catalog::get<Progress>(id);
    if (std::exchange(progress.paused, paused) == paused)
        return;
    catalog::save(progress);
    catalog::log_call(id, paused ? "pause" : "resume", nullptr);
}

} // namespace cdc::operate
