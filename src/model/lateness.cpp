#include "model/lateness.h"

#include "pg/distance.h"

namespace cdc {

std::optional<Datum> earliest_allowed(const Layout &layout)
{
    const Progress &progress = layout.flow.progress;
    const pg::Type type = layout.instant_type();
    std::optional<Datum> earliest;
    if (progress.pruned_before != nullptr)
        earliest = pg::from_text(progress.pruned_before, type);
    if (progress.newest == nullptr || layout.flow.options.max_lateness == nullptr)
        return earliest;

    const Datum limit = pg::subtract(pg::from_text(progress.newest, type), type, layout.flow.options.max_lateness);
    return earliest && layout.compare_instants(*earliest, limit) > 0 ? earliest : limit;
}

} // namespace cdc
