#include "pg/ddl.h"

#include "pg/error.h"
#include "pg/session.h"

namespace cdc::pg {
namespace {

constexpr const char *passing_name = "cdc_scd_renamed";

int own_ddl_depth = 0;

} // namespace

bool in_own_ddl()
{
    return own_ddl_depth > 0;
}

void execute_ddl(const Sql &sql)
{
    own_ddl_depth++;
    PG_TRY();
    {
        execute(sql);
    }
    PG_FINALLY();
    {
        own_ddl_depth--;
    }
    PG_END_TRY();
}

void revoke_grants(Oid table)
{
    Sql grantees;
    grantees << "SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM (SELECT relacl "
                "FROM pg_class WHERE oid = $1 UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = $1 AND NOT "
                "attisdropped) AS lists (list), aclexplode(list)";
    const Vec<const char *> roles = query_texts(grantees, {{OIDOID, ObjectIdGetDatum(table)}});
    if (roles.empty())
        return;
    for (const char *role : roles)
        execute_ddl(Sql() << "REVOKE ALL ON " << Table{table} << " FROM " << role << " CASCADE");
    execute_ddl(Sql() << "GRANT ALL ON " << Table{table} << " TO " << Ident{GetUserNameFromId(owner_of(table), false)});
}

Oid create_table(TableName name, const Vec<Column> &columns, const char *storage_options)
{
    if (!has_schema_right(name.schema, ACL_CREATE))
        fail(ERRCODE_INSUFFICIENT_PRIVILEGE, psprintf("permission denied to create table %s", name.qualified()),
             psprintf("Role %s needs the CREATE privilege on that schema.",
                      quote_identifier(GetUserNameFromId(GetUserId(), false))));

    Sql sql;
    Separator comma;
    sql << "CREATE TABLE " << name.qualified() << " (";
    for (const Column &column : columns)
        sql << comma() << Ident{column.name} << " " << Declared{column.type} << (column.not_null ? " NOT NULL" : "");
    sql << ") USING heap";
    if (storage_options != nullptr)
        sql << " WITH (" << storage_options << ")";
    execute_ddl(sql);

    const Oid table = name.lookup();
    revoke_grants(table);
    return table;
}

void require_room(const char *table, const Vec<Column> &columns, const char *hint)
{
    if (columns.size() > MaxHeapAttributeNumber)
        fail(ERRCODE_TOO_MANY_COLUMNS,
             psprintf("%s would have %d columns, and the limit is %d", table, columns.size(), MaxHeapAttributeNumber),
             hint);
}

void add_primary_key(Oid table, const Vec<const char *> &columns, const char *storage_options)
{
    Sql sql;
    sql << "ALTER TABLE " << Table{table} << " ADD PRIMARY KEY (" << name_list(columns) << ")";
    if (storage_options != nullptr)
        sql << " WITH (" << storage_options << ")";
    execute_ddl(sql);
}

void add_index(Oid table, const Vec<const char *> &columns)
{
    execute_ddl(Sql() << "CREATE INDEX ON " << Table{table} << " (" << name_list(columns) << ")");
}

void set_comment(Oid table, const char *comment)
{
    execute_ddl(Sql() << "COMMENT ON TABLE " << Table{table} << " IS " << Literal{comment});
}

void drop_table(Oid table)
{
    // Its owner may have no right to name it. Dropping runs nobody's code.
    if (exists(table))
        privileged([&] { execute_ddl(Sql() << "DROP TABLE " << Table{table}); });
}

bool drop_unless_needed(Action drop)
{
    ErrorData *error = attempt(drop);
    if (error != nullptr && error->sqlerrcode != ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST)
        ReThrowError(error);
    return error == nullptr;
}

void rename_table(Oid table, const char *name)
{
    privileged([&] { execute_ddl(Sql() << "ALTER TABLE " << Table{table} << " RENAME TO " << Ident{name}); });
}

void set_owner(Oid table, Oid owner)
{
    // Skips the permission checks, as the server does for a table's indexes: the table that this one serves passed
    // them.
    if (exists(table) && owner_of(table) != owner) {
        ATExecChangeOwner(table, owner, true, AccessExclusiveLock);
        CommandCounterIncrement();
    }
}

void add_column(Oid table, const char *name, Type type, const char *initial)
{
    if (column_slots_of(table) >= MaxHeapAttributeNumber)
        fail(ERRCODE_TOO_MANY_COLUMNS,
             psprintf("%s has no room for column \"%s\": the limit is %d columns, dropped ones included",
                      qualified_name(table), name, MaxHeapAttributeNumber),
             "Keep new columns out by naming the present ones in columns, or start again with a new table.");

    Sql sql;
    sql << "ALTER TABLE " << Table{table} << " ADD COLUMN " << Ident{name} << " " << Declared{type};
    if (initial != nullptr)
        sql << " DEFAULT " << Literal{initial};
    execute_ddl(sql);
    if (initial != nullptr)
        execute_ddl(Sql() << "ALTER TABLE " << Table{table} << " ALTER COLUMN " << Ident{name} << " DROP DEFAULT");
}

void rename_column(Oid table, const char *from, const char *to)
{
    execute_ddl(Sql() << "ALTER TABLE " << Table{table} << " RENAME COLUMN " << Ident{from} << " TO " << Ident{to});
}

const char *free_column_name(Oid table, const char *name)
{
    return numbered_name(name, [&](const char *candidate) { return find_column(table, candidate).has_value(); });
}

const char *passing_column_name(Oid table)
{
    return free_column_name(table, passing_name);
}

bool is_passing_name(const char *name)
{
    return strncmp(name, passing_name, strlen(passing_name)) == 0;
}

} // namespace cdc::pg
