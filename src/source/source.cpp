#include "source/source.h"

#include "model/integrity.h"
#include "source/retry.h"

namespace cdc::source {

Offer Source::offer() const
{
    Offer offer = columns();
    require_whole(flow_, offer);
    return offer;
}

int64 Source::retry(Reading &reading)
{
    return retry_rejects(reading, [](const Uncomputed &, Callback<void(TupleTableSlot *)>) { return false; });
}

const char *new_source_hint(const Flow &flow)
{
    return psprintf("The target keeps its rows. Call cdc_scd.alter_flow(%s, source => ...), or cdc_scd.drop_flow(%s).",
                    flow.argument(), flow.argument());
}

void Source::fail_as_dropped(const char *what, Place place) const
{
    fail(ERRCODE_UNDEFINED_TABLE, psprintf("the %s of flow %s was dropped", what, flow_.name()), new_source_hint(flow_),
         nullptr, place);
}

} // namespace cdc::source
