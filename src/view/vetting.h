// What a view may be made of, if its rows are to depend on nothing but the rows of its tables.
#pragma once

#include "pg/error.h"
#include "pg/memory.h"

namespace cdc::view {

// `construct` is a phrase that "it has" can precede.
[[noreturn]] void refuse(Oid view, const char *construct, Place place = Place::caller());

// Only the query's own clauses: not its FROM, its set operations or its expressions.
void vet_clauses(Oid view, const Query *query);
// Only the node itself. Adds the user-defined functions that it calls to `functions`.
void vet_node(Oid view, Node *node, Vec<Oid> &functions);

} // namespace cdc::view
