#include "pg/names.h"

#include "pg/error.h"
#include "pg/sql.h"

namespace cdc::pg {
namespace {

// Room for every column that a table can have.
constexpr size_t longest_list = 256 * 1024;

Vec<const char *> split(const char *text, char separator, const char *argument, const char *hint)
{
    List *list = NIL;
    if (strlen(text) > longest_list)
        fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, psprintf("%s is too long", argument), hint);
    if (!SplitIdentifierString(pstrdup(text), separator, &list) || list == NIL)
        fail(ERRCODE_INVALID_NAME, psprintf("invalid name syntax in %s: '%.200s'", argument, text), hint);

    Vec<const char *> names;
    for (int i = 0; i < list_length(list); i++) {
        if (*names.push(static_cast<const char *>(list_nth(list, i))) == '\0')
            fail(ERRCODE_INVALID_NAME, psprintf("empty name in %s", argument), hint);
    }
    return names;
}

} // namespace

TableName read_table_name(const char *text, const char *argument)
{
    const char *hint = "Write a table name as in SQL, such as 'sales.\"Customers\"'.";
    const Vec<const char *> parts = split(text, '.', argument, hint);
    if (parts.size() > 2)
        fail(ERRCODE_INVALID_NAME, psprintf("too many dots in %s: '%.200s'", argument, text), hint);

    if (parts.size() == 2 && !same_text(parts[0], "pg_temp") && !OidIsValid(get_namespace_oid(parts[0], true)))
        fail(ERRCODE_UNDEFINED_SCHEMA, psprintf("schema \"%s\" in %s does not exist", parts[0], argument),
             "Create the schema first.");

    RangeVar *name = makeRangeVar(parts.size() == 2 ? pstrdup(parts[0]) : nullptr, pstrdup(parts.back()), -1);
    const Oid schema = RangeVarGetCreationNamespace(name);
    if (isAnyTempNamespace(schema))
        fail(ERRCODE_FEATURE_NOT_SUPPORTED, psprintf("%s '%s' would be a temporary table", argument, text),
             "Name a permanent schema.");
    return {schema, name->relname};
}

TableName name_beside(Oid table, const char *suffix, Callback<bool(Oid)> can_take)
{
    for (int number = 0;; number++) {
        const TableName name{
            get_rel_namespace(table),
            makeObjectName(get_rel_name(table), nullptr, number == 0 ? suffix : psprintf("%s%d", suffix, number))};
        if (!OidIsValid(name.lookup()) || can_take(name.lookup()))
            return name;
    }
}

TableName unused_name_beside(Oid table, const char *suffix)
{
    return name_beside(table, suffix, [](Oid) { return false; });
}

bool must_shorten(Oid table, const char *suffix)
{
    return strlen(get_rel_name(table)) + 1 + strlen(suffix) >= NAMEDATALEN;
}

Vec<const char *> read_names(const char *text, const char *argument)
{
    Vec<const char *> names =
        split(text, ',', argument, "Write column names as in SQL, with commas between them: 'id, \"OrderID\"'.");
    if (names.size() > MaxHeapAttributeNumber)
        fail(ERRCODE_TOO_MANY_COLUMNS, psprintf("%s names too many columns", argument), "Name each column once.");
    for (const char *const &name : names) {
        if (names.find([&](const char *other) { return same_text(other, name); }) != &name)
            fail(ERRCODE_DUPLICATE_COLUMN, psprintf("column \"%s\" appears twice in %s", name, argument),
                 "Name each column once.");
    }
    return names;
}

const char *read_name(const char *text, const char *argument)
{
    const Vec<const char *> names = read_names(text, argument);
    if (names.size() != 1)
        fail(ERRCODE_INVALID_NAME, psprintf("%s must be one name, not '%.200s'", argument, text),
             "Put a name that contains a comma in double quotes.");
    return names[0];
}

Vec<int> read_columns(const char *text, const char *argument, const Vec<Column> &columns, Oid relation)
{
    Vec<int> positions;
    if (text == nullptr)
        return positions;

    for (const char *name : read_names(text, argument)) {
        if (const Column *column = named(columns, name)) {
            positions.push(static_cast<int>(column - columns.begin()));
            continue;
        }
        const char *message = psprintf("column \"%s\" in %s", name, argument);
        if (find_column(relation, name))
            fail(ERRCODE_UNDEFINED_COLUMN, psprintf("%s is not captured for %s", message, qualified_name(relation)),
                 "Call cdc_scd.track() again with columns that include it.");

        fail(ERRCODE_UNDEFINED_COLUMN, psprintf("%s does not exist in %s", message, qualified_name(relation)),
             psprintf("Its columns are: %s.", name_list(names_of(columns))));
    }
    return positions;
}

const Column *named_in_any_case(Span<Column> columns, const char *name, Oid relation)
{
    const Column *found = named(columns, name);
    if (found != nullptr || name == nullptr)
        return found;
    for (const Column &column : columns) {
        if (pg_strcasecmp(column.name, name) != 0)
            continue;
        if (found != nullptr)
            fail(ERRCODE_AMBIGUOUS_COLUMN,
                 psprintf("both \"%s\" and \"%s\" of %s could be column \"%s\"", found->name, column.name,
                          qualified_name(relation), name),
                 "Rename one of them.");
        found = &column;
    }
    return found;
}

Vec<bool> choose_columns(ListArgument only, ListArgument except, const Vec<Column> &columns, Oid relation)
{
    if (only.text != nullptr && except.text != nullptr)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("%s and %s cannot both be given", only.name, except.name),
             "Keep the shorter of the two lists.");

    const ListArgument given = only.text != nullptr ? only : except;
    const Vec<int> listed = read_columns(given.text, given.name, columns, relation);
    Vec<bool> chosen;
    for (int i = 0; i < columns.size(); i++)
        chosen.push(listed.contains(i) == (only.text != nullptr));
    return chosen;
}

const char *prefixed_name(const char *prefix, const char *name)
{
    char *result = psprintf("%s%s", prefix, name);
    truncate_identifier(result, static_cast<int>(strlen(result)), false);
    return result;
}

const char *numbered_name(const char *name, Callback<bool(const char *)> taken)
{
    for (int number = 1;; number++) {
        const char *candidate = makeObjectName(name, nullptr, psprintf("_%d", number));
        if (!taken(candidate))
            return candidate;
    }
}

} // namespace cdc::pg
