// What a view may be made of, if its rows are to depend on nothing but the rows of its tables.
#pragma once

#include "pg/error.h"
#include "pg/memory.h"

namespace cdc::view {

// `construct` is a phrase that "it has" can precede.
[[noreturn]] void refuse(Oid view, const char *construct, Place place = Place::caller());

// Only the query's own clauses: not its FROM, its set operations or its expressions.
void vet_clauses(Oid view, const Query *query);
// The user-defined objects on whose definitions a view's rows depend.
struct Parts {
    Vec<Oid> functions;
    Vec<Oid> types;
};

// Only the node itself. Adds what it uses to `parts`.
void vet_node(Oid view, Node *node, Parts &parts);

} // namespace cdc::view
