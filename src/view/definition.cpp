#include "view/definition.h"

#include "capture/track.h"
#include "pg/session.h"
#include "pg/spi.h"
#include "view/expansion.h"

namespace cdc::view {
namespace {

constexpr int most_branches = 256;

void add_primary_key(Oid view, Branch &branch, int item)
{
    const Oid table = branch.items[item].table;
    Vec<int> key;
    for (const char *name : pg::primary_key_of(table))
        key.push(castNode(Var, branch.column(item, get_attnum(table, name)))->varattno - 1);
    if (key.empty())
        fail(ERRCODE_INVALID_TABLE_DEFINITION,
             psprintf("cannot follow the changes of view %s: its table %s has no primary key", pg::qualified_name(view),
                      pg::qualified_name(table)),
             "Add one, or use source_kind 'snapshot', which compares all of the view at each apply.");
    branch.items[item].key = key;
}

void finish_branch(Definition &definition, Branch &branch)
{
    // For their types, which a whole row does not tell.
    for (int i = 0; i < branch.registers.size(); i++)
        vet_node(definition.view, branch.read(i), definition.parts);
    if (branch.top.tables == 0)
        refuse(definition.view, "a SELECT whose rows come from no table");
    if (definition.form == Form::Union && branch.items.size() > 1)
        refuse(definition.view, "a join, which only source_kind 'table' can follow");

    for (const int item : branch.table_items()) {
        const Oid table = branch.items[item].table;
        if (const char *reason = capture::untrackable(table))
            refuse(definition.view, psprintf("%s, which cannot be tracked: %s", pg::qualified_name(table), reason));
        if (definition.form == Form::Join)
            add_primary_key(definition.view, branch, item);
    }
}

// Its labels, constraints or fields.
Vec<const char *> contents_of(Oid type)
{
    if (const Oid fields = get_typ_typrelid(type); OidIsValid(fields))
        return pg::names_of(pg::columns_of(fields));
    if (get_typtype(type) != TYPTYPE_ENUM && get_typtype(type) != TYPTYPE_DOMAIN)
        return {};
    return pg::query_texts(
        pg::Sql() << (type_is_enum(type)
                          ? "SELECT enumlabel::text FROM pg_enum WHERE enumtypid = $1 ORDER BY enumsortorder"
                          : "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contypid = $1 "
                            "AND contype = 'c' ORDER BY conname"),
        {{OIDOID, ObjectIdGetDatum(type)}});
}

const char *text_from(PGFunction printer, Oid object)
{
    return TextDatumGetCString(DirectFunctionCall1(printer, ObjectIdGetDatum(object)));
}

} // namespace

Vec<Oid> Definition::tables() const
{
    Vec<Oid> found;
    for (const Branch *branch : branches) {
        for (const Item &item : branch->items) {
            if (OidIsValid(item.table) && !found.contains(item.table))
                found.push(item.table);
        }
    }
    return found;
}

Vec<const char *> Definition::columns_of(Oid table) const
{
    Vec<const char *> names;
    for (const Branch *branch : branches) {
        for (const Register &column : branch->registers) {
            if (branch->items[column.item].table == table)
                add_name_once(names, column.name);
        }
    }
    return names;
}

Definition &read_definition(Oid view, Form form, LOCKMODE mode)
{
    Definition &definition = *make<Definition>();
    definition.view = view;
    definition.form = form;

    // Counts through the arms of the unions, as an odometer does.
    Vec<bool> turns;
    do {
        if (definition.branches.size() == most_branches)
            fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, psprintf("a flow's view may unite %d SELECTs", most_branches),
                 "Unite fewer, or partition one table.");
        finish_branch(definition, *definition.branches.push(&expand(definition, turns, mode)));
        while (!turns.empty() && turns.back())
            turns.pop();
        if (!turns.empty())
            turns.back() = true;
    } while (!turns.empty());
    return definition;
}

void require_rights(const Definition &definition, Oid role)
{
    pg::as_role(role, [&] { pg::require_select(definition.view); });
    for (const Branch *branch : definition.branches) {
        for (const int number : branch->table_items()) {
            const Item &item = branch->items[number];
            const Oid reader = OidIsValid(item.reader) ? item.reader : role;
            if (check_enable_rls(item.table, reader, true) == RLS_ENABLED)
                fail(
                    ERRCODE_INSUFFICIENT_PRIVILEGE,
                    psprintf("permission denied: row security hides rows of %s from role %s, as which view %s reads it",
                             pg::qualified_name(item.table), quote_identifier(GetUserNameFromId(reader, false)),
                             pg::qualified_name(definition.view)),
                    "Captured changes cover every row. Use a role that sees them all, or a 'watermark' or 'snapshot' "
                    "flow.");
        }
    }
}

const char *digest_of(const Definition &definition, const char *more)
{
    pg::Sql text;
    text << more;
    pg::with_latest_snapshot([&](Snapshot) {
        for (const Oid view : definition.views)
            text << text_from(pg_get_viewdef, view);
        for (const Oid function : definition.parts.functions)
            text << text_from(pg_get_functiondef, function);
    });
    for (const Oid type : definition.parts.types)
        text << ";" << pg::name_list(contents_of(type));
    for (const Branch *branch : definition.branches) {
        for (const Register &column : branch->registers)
            text << pg::Ident{column.name} << pg::Declared{column.type};
        for (const Item &item : branch->items) {
            for (const int key : item.key)
                text << "," << key;
        }
    }
    const auto *bytes = reinterpret_cast<const unsigned char *>(text.text());
    return psprintf(UINT64_FORMAT, hash_bytes_extended(bytes, static_cast<int>(strlen(text.text())), 0));
}

} // namespace cdc::view
