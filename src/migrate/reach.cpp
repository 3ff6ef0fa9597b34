#include "migrate/reach.h"

#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::migrate {

Oid relation_named(const RangeVar *name)
{
    return RangeVarGetRelid(name, NoLock, true);
}

Vec<Oid> query_oids(const char *query)
{
    Vec<Oid> oids;
    pg::as_owner(GetUserId(), nullptr, [&] {
        pg::query(pg::Sql() << query, {}, [&](TupleTableSlot *row) {
            oids.push(DatumGetObjectId(row->tts_values[0]));
            return true;
        });
    });
    return oids;
}

Vec<Oid> touched_relations()
{
    return query_oids(
        "SELECT DISTINCT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass");
}

Vec<Oid> with_heirs(Oid relation)
{
    if (get_rel_relkind(relation) != RELKIND_COMPOSITE_TYPE)
        return oids_of(find_all_inheritors(relation, NoLock, nullptr));
    Vec<Oid> tables;
    for (const Oid typed :
         query_oids(psprintf("SELECT oid FROM pg_class WHERE reloftype = %u", get_rel_type_id(relation))))
        tables.append(with_heirs(typed));
    return tables;
}

} // namespace cdc::migrate
