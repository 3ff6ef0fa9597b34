#include "source/source.h"

#include "model/integrity.h"

namespace cdc::source {

Offer Source::offer() const
{
    Offer offer = columns();
    require_whole(flow_, offer);
    return offer;
}

void Source::fail_as_dropped(const char *what, Place place) const
{
    fail(ERRCODE_UNDEFINED_TABLE, psprintf("the %s of flow %s was dropped", what, flow_.name()),
         psprintf("The target keeps its rows. Call cdc_scd.drop_flow(%s).", flow_.argument()), nullptr, place);
}

} // namespace cdc::source
