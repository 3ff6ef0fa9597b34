// Which relations a statement reaches.
#pragma once

#include "pg/memory.h"

namespace cdc::migrate {

// InvalidOid if there is none. Takes no lock.
Oid relation_named(const RangeVar *name);
// The relation and all whose columns follow its own: inheritance children, partitions, and tables of its type.
Vec<Oid> with_heirs(Oid relation);
// At the end of a statement, those that it created or altered.
Vec<Oid> touched_relations();
// The first column of each row.
Vec<Oid> query_oids(const char *query);

} // namespace cdc::migrate
