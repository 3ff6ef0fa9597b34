#include "source/polled.h"

#include "model/offer_by_name.h"
#include "model/route.h"
#include "pg/error.h"
#include "pg/spi.h"

namespace cdc::source {

void PolledSource::attach(Flow &flow, Oid relation)
{
    pg::require_select(relation);
    pg::lock_existing(relation, AccessShareLock);
    if (!pg::has_rows_to_read(relation) || get_rel_persistence(relation) == RELPERSISTENCE_TEMP)
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s cannot be the source of a flow", pg::qualified_name(relation)),
             "Use a table, view or foreign table that is not temporary.");
    flow.options.source = relation;
}

Offer PolledSource::columns() const
{
    if (!pg::exists(flow_.source()))
        fail(ERRCODE_UNDEFINED_TABLE, psprintf("the source of flow %s was dropped", flow_.name()),
             psprintf("%s Or create the source again, with the same owner or the flow's.", new_source_hint(flow_)));
    return offer_by_name(kind_, flow_);
}

void PolledSource::begin_batch(const Offer &, const Limit &limit)
{
    limit_ = limit;
    has_pass_ = !limit.only_fills;
}

std::optional<Pass> PolledSource::next_pass(const Offer &)
{
    return std::exchange(has_pass_, false) ? std::optional(Pass{}) : std::nullopt;
}

Vec<Oid> PolledSource::lock_before_snapshot() const
{
    return pg::lock_relations_of(source_query(flow_));
}

pg::Sql source_query(const Flow &flow)
{
    pg::Sql sql;
    pg::Separator comma;
    sql << "SELECT ";
    for (const FlowColumn *column : flow.read_columns()) {
        sql << comma() << pg::Ident{column->source_name};
        // The flow may have kept a wider type.
        const std::optional<pg::Column> own = pg::find_column(flow.source(), column->source_name);
        if (own && pg::needs_cast(own->type, type_of(*column)))
            sql << "::" << type_of(*column);
    }
    sql << " FROM " << pg::Table{flow.source()} << " s";
    return sql;
}

const char *order_clause(const Flow &flow)
{
    pg::Sql sql;
    pg::Separator comma;
    sql << " ORDER BY ";
    for (const FlowColumn *column : flow.in_role(&FlowColumn::order_position))
        sql << comma() << "s." << pg::Ident{column->source_name};
    return sql.text();
}

pg::Sql ordered_query(const Layout &layout)
{
    pg::Sql order;
    pg::Separator comma;
    bool collated = false;
    const auto add = [&](const FlowColumn &column, pg::Type type) {
        order << comma() << pg::Ident{column.source_name};
        if (OidIsValid(type.collation)) {
            order << " COLLATE " << pg::collation_name(type.collation);
            collated = true;
        }
    };
    for (const int key : layout.keys)
        add(*layout.held[key], layout.types[key]);
    for (int i = 0; i < layout.sequence.size(); i++)
        add(*layout.sequence[i], layout.types[layout.width() + i]);

    // Another server may sort text differently, so OFFSET keeps the sort here.
    const bool may_be_remote = get_rel_relkind(layout.flow.source()) != RELKIND_RELATION;
    pg::Sql sql;
    sql << "SELECT * FROM (" << source_query(layout.flow).text() << (collated && may_be_remote ? " OFFSET 0" : "")
        << ") s ORDER BY " << order.text();
    return sql;
}

Input queried_input(const Layout &layout)
{
    Vec<ColumnId> ids;
    Vec<pg::Field> fields;
    for (const FlowColumn *column : layout.flow.read_columns()) {
        fields.push({column->source_name, layout.offer.find(column->id)->type, ids.size()});
        ids.push(column->id);
    }
    return {ids, fields};
}

} // namespace cdc::source
