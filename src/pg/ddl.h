// The DDL that change tables, targets and their helpers have in common. It runs as the current role.
#pragma once

#include "pg/names.h"
#include "pg/spi.h"

namespace cdc::pg {

// A table with no grants, whatever the default privileges.
Oid create_table(TableName name, const Vec<Column> &columns, const char *storage_options = nullptr);
// Leaves only its owner with rights on the table and its columns.
void revoke_grants(Oid table);
// Fails, naming the limit, if a table cannot have these columns.
void require_room(const char *table, const Vec<Column> &columns, const char *hint);
void add_primary_key(Oid table, const Vec<const char *> &columns, const char *storage_options = nullptr);
void add_index(Oid table, const Vec<const char *> &columns);
void set_comment(Oid table, const char *comment);
// Does nothing if there is no such table.
void drop_table(Oid table);
// Returns false, having undone it, if other objects depend on what `drop` drops.
bool drop_unless_needed(Action drop);
// Like drop_table, this checks no rights.
void rename_table(Oid table, const char *name);
void set_owner(Oid table, Oid owner);

// Existing rows show `initial`, or NULL, at no cost per row.
void add_column(Oid table, const char *name, Type type, const char *initial);
void rename_column(Oid table, const char *from, const char *to);
// <name>__<n>, not yet a column of the table.
const char *free_column_name(Oid table, const char *name);
// The name that a column has for a moment, while several swap theirs.
const char *passing_column_name(Oid table);
bool is_passing_name(const char *name);

// Whether a DDL statement of the extension's own is running.
bool in_own_ddl();
void execute_ddl(const Sql &sql);

} // namespace cdc::pg
