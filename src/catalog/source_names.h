// Captures and flows follow a table, but applications use a name. The names tell when another table has taken its
// place.
#pragma once

#include "catalog/records.h"
#include "pg/names.h"

namespace cdc::catalog {

// For one capture or flow.
void remember_name(int32 seen_by, pg::TableName name);
// From now on, only the present name counts.
void forget_former_names(int32 seen_by, Oid source);
// For all that read the source.
void remember_source_name(Oid source, pg::TableName name);
// Another relation that has one of the names now, or InvalidOid.
Oid find_namesake(int32 seen_by, Oid source);

bool has_known_name(int32 seen_by);

// Whose relation may later take the place of the one that the flow polls, or of its view.
void note_source_owner(FlowOptions &flow);
// For a flow that has lost that relation, the namesake that it will take instead, or InvalidOid.
Oid find_successor(const FlowOptions &flow);

} // namespace cdc::catalog
