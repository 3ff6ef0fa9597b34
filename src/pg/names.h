// Reading names from arguments, and making up new ones.
#pragma once

#include "pg/relation.h"

namespace cdc::pg {

struct TableName {
    Oid schema;
    const char *name;

    const char *qualified() const { return quote_qualified_identifier(get_namespace_name(schema), name); }
    // InvalidOid if there is no such relation yet.
    Oid lookup() const { return get_relname_relid(name, schema); }
};

inline TableName name_of(Oid relation)
{
    return {get_rel_namespace(relation), get_rel_name(relation)};
}

// Where CREATE TABLE would put this name, under the caller's search_path.
TableName read_table_name(const char *text, const char *argument);
// <table>_<suffix> beside the table, shortened if need be, and numbered until it is free or `can_take` its holder.
TableName name_beside(Oid table, const char *suffix, Callback<bool(Oid)> can_take);
TableName unused_name_beside(Oid table, const char *suffix);
// Whether that name is shortened, and so may belong to a similar table.
bool must_shorten(Oid table, const char *suffix);

// Identifiers as SQL reads them. Refuses an empty list and repeats.
Vec<const char *> read_names(const char *text, const char *argument);
const char *read_name(const char *text, const char *argument);
// The same, where each must be one of the relation's columns. Returns positions in `columns`.
Vec<int> read_columns(const char *text, const char *argument, const Vec<Column> &columns, Oid relation);

// The one of these columns of the relation that has the name, or else the one that has it in another letter case. Null
// if there is none. Fails if there are several.
const Column *named_in_any_case(Span<Column> columns, const char *name, Oid relation);

struct ListArgument {
    const char *text;
    const char *name;
};

// For each column, whether a pair of arguments such as columns and except_columns chooses it. Refuses both at once.
Vec<bool> choose_columns(ListArgument only, ListArgument except, const Vec<Column> &columns, Oid relation);

// Cut to the length of an identifier.
const char *prefixed_name(const char *prefix, const char *name);
// <name>__<n>, with the smallest n that is free.
const char *numbered_name(const char *name, Callback<bool(const char *)> taken);

} // namespace cdc::pg
