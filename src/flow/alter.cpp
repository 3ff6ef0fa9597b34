#include "flow/alter.h"

#include "catalog/store.h"
#include "flow/locks.h"
#include "flow/options.h"
#include "source/kinds.h"
#include "target/follow.h"
#include "target/ledger.h"

namespace cdc::flow {

void alter_flow(Oid target, const pg::Arguments &given)
{
    Flow flow = lock_flow(target, "alter its flow");
    if (flow.is_stream())
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is a stream, which has no options to alter", flow.name()),
             "Drop it with cdc_scd.drop_flow(), and create another.");

    Offer offer;
    as_flow(flow, [&] { offer = source::open_source(flow).offer(); });
    Draft draft{flow, given, false, &offer};
    require_options_to_fit(draft);
    set_options(draft, Stage::Conditions);
    as_flow(flow, [&] {
        target::follow_schema(flow, offer);
        offer = source::open_source(flow).offer();
    });

    set_options(draft, Stage::Rest);
    catalog::save(flow.options);
    for (FlowColumn &column : flow.columns)
        catalog::save(column);
    as_flow(flow, [&] {
        target::follow_schema(flow, offer);
        target::index_ledger_by_sequence(flow);
    });
}

} // namespace cdc::flow
