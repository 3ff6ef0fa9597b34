#include "flow/creation.h"

#include "catalog/source_names.h"
#include "catalog/store.h"
#include "flow/adoption.h"
#include "flow/graph.h"
#include "flow/isolation.h"
#include "flow/locks.h"
#include "pg/session.h"
#include "source/kinds.h"
#include "target/expiry.h"
#include "target/tables.h"
#include "target/unknown_member.h"

namespace cdc::flow {

Creation::Creation(Flow &flow, const char *target, Oid source, bool adopts)
    : flow_(flow), source_(source::open_source(flow)), name_(pg::read_table_name(target, "target")),
      adopts_(adopts && OidIsValid(name_.lookup()))
{
    require_writable();
    flow.options.time_zone = pg::session_time_zone();
    claim_existing_target(source);
    flow.progress.flow_id = flow.options.id = catalog::new_object_id();

    if (source_.kind().is(SourceKind::Captured))
        require_read_committed("create a flow that reads captured changes");
    source_.attach(flow, source);
    wait_for_erasures(source);
    as_owner([&] {
        offer_ = source_.first_offer();
        take_first_offer(flow, offer_);
    });
}

Oid Creation::finish(bool staging, std::optional<source::Limit> first_load)
{
    bool created = false;
    as_owner([&] {
        source_.vet_options(offer_);
        created = target::provide_target(flow_, offer_, name_, adopts_);
        source_.create_tables(flow_, offer_, staging);
    });

    catalog::save(flow_.options);
    catalog::note_source_owner(flow_.options);
    catalog::save(flow_.progress);
    catalog::remember_name(flow_.options.id, pg::name_of(flow_.source()));
    for (FlowColumn &column : flow_.columns)
        catalog::save(column);

    // Such a load reads all of the target anyway.
    const bool load_inspects = adopts_ && first_load && source_.kind().is(SourceKind::InOrder);
    if (adopts_) {
        as_flow(flow_, [&] { adopt_rows(flow_, offer_, !load_inspects); });
        catalog::log_call(flow_.options.id, "adopt", nullptr);
    }
    if (first_load)
        apply_batch(flow_, {*first_load, created, load_inspects});
    // Building an index is far quicker than filling one.
    if (created)
        as_owner([&] { target::add_keys(flow_); });
    as_flow(flow_, [&] {
        target::index_for_expiry(flow_);
        target::provide_unknown_member(flow_, offer_);
        if (adopts_)
            target::restate_unknown_member(flow_);
    });
    return flow_.target();
}

void Creation::claim_existing_target(Oid source)
{
    const Oid existing = name_.lookup();
    if (!OidIsValid(existing))
        return;
    pg::require_owner(existing, "make it a target");
    refuse_cycle(existing, source);
    if (adopts_)
        require_read_committed("adopt a table");
    // The tool that has kept the table may still be writing to it.
    lock_records(existing, adopts_ ? AccessExclusiveLock : RowExclusiveLock);
    flow_.options.target = existing;
    owner_ = pg::owner_of(existing);
}

void Creation::as_owner(Action body) const
{
    pg::as_owner(owner_, flow_.options.time_zone, body);
}

bool would_read_view(const FlowOptions &flow, Oid relation)
{
    return !flow.is_stream() && source::kind_of(flow).is(SourceKind::Captured) &&
           get_rel_relkind(relation) == RELKIND_VIEW;
}

void take_first_offer(Flow &flow, const Offer &offer)
{
    for (const Offered &offered : offer.columns)
        flow.columns.push(new_flow_column(flow, offered)).has_no_role =
            offered.state != ColumnState::Live && OidIsValid(offered.type.oid);
}

} // namespace cdc::flow
