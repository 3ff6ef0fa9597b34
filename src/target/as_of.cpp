#include "target/as_of.h"

#include "catalog/store.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc::target {
namespace {

using pg::Ident;
using pg::Sql;

struct Function {
    Oid oid;
    Oid schema;
    Oid owner;
    Oid argument;
    Oid result;
    const char *body;
};

Vec<Function> functions_named(const char *name)
{
    Vec<Function> found;
    CatCList *list = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
    for (int i = 0; i < list->n_members; i++) {
        HeapTuple tuple = &list->members[i]->tuple;
        const auto *form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
        bool null = false;
        if (form->pronargs == 1)
            found.push({form->oid, form->pronamespace, form->proowner, form->proargtypes.values[0], form->prorettype,
                        TextDatumGetCString(SysCacheGetAttr(PROCNAMEARGSNSP, tuple, Anum_pg_proc_prosrc, &null))});
    }
    ReleaseSysCacheList(list);
    return found;
}

// Anyone can make a function of that name, so the oldest is taken.
std::optional<Function> find_as_of(const FlowOptions &flow)
{
    std::optional<Function> oldest;
    for (const Function &function :
         flow.as_of_function != nullptr ? functions_named(flow.as_of_function) : Vec<Function>{}) {
        if (function.result == get_rel_type_id(flow.target) && (!oldest || function.oid < oldest->oid))
            oldest = function;
    }
    return oldest;
}

const Function *find_function(Oid schema, const char *name, Oid argument, Oid except)
{
    return functions_named(name).find([&](const Function &function) {
        return function.schema == schema && function.argument == argument && function.oid != except;
    });
}

bool is_taken(Oid schema, const char *name, Oid argument, Oid except)
{
    return find_function(schema, name, argument, except) != nullptr;
}

// Whether an earlier flow with this target's name and owner made it.
bool is_left_behind(const Function &function, Oid target)
{
    const char *start = as_of_body_start(target);
    return function.owner == pg::owner_of(target) && strncmp(function.body, start, strlen(start)) == 0 &&
           strstr(function.body, " OPERATOR(") != nullptr;
}

// A name that had to be shortened is numbered if need be.
const char *name_for(Oid target, Oid argument, Oid self)
{
    const char *table = get_rel_name(target);
    const char *name = makeObjectName(table, nullptr, "as_of");
    const bool shortened = strlen(name) < strlen(table) + strlen("_as_of");
    const auto is_foreign = [&](const Function *function) {
        return function != nullptr && !is_left_behind(*function, target);
    };
    for (int number = 1; shortened && is_foreign(find_function(get_rel_namespace(target), name, argument, self));
         number++)
        name = makeObjectName(table, nullptr, psprintf("as_of%d", number));
    return name;
}

void define(const FlowOptions &flow, Oid schema)
{
    const pg::Type type = pg::plain_type(pg::required_column(flow.target, flow.valid_from_column).type.oid);
    const Ident from{flow.valid_from_column};
    const Ident to{flow.valid_to_column};

    Sql body;
    body << as_of_body_start(flow.target) << from << pg::Operator{type.oid, BTLessEqualStrategyNumber} << "$1 AND ("
         << to << " IS NULL OR " << to << pg::Operator{type.oid, BTGreaterStrategyNumber} << "$1";
    if (flow.open_end != nullptr)
        body << " OR " << to << pg::Operator{type.oid, BTEqualStrategyNumber} << pg::Literal{flow.open_end}
             << "::" << type;
    body << ")";
    if (flow.is_deleted_column != nullptr)
        body << " AND NOT " << Ident{flow.is_deleted_column};

    pg::execute_ddl(Sql() << "CREATE OR REPLACE FUNCTION "
                          << quote_qualified_identifier(get_namespace_name(schema), flow.as_of_function)
                          << "(\"point\" " << type << ") RETURNS SETOF " << pg::Table{flow.target}
                          << " LANGUAGE sql STABLE PARALLEL SAFE AS " << pg::Literal{body.text()});
}

void drop(const Function &function)
{
    pg::execute_ddl(Sql() << "DROP FUNCTION " << format_procedure_qualified(function.oid));
}

void alter(const Function &function, const char *action, const char *name)
{
    pg::execute_ddl(Sql() << "ALTER FUNCTION " << format_procedure_qualified(function.oid) << action << Ident{name});
}

} // namespace

void create_as_of(FlowOptions &flow)
{
    drop_as_of(flow);
    const Oid schema = get_rel_namespace(flow.target);
    const Oid argument = pg::required_column(flow.target, flow.valid_from_column).type.oid;
    flow.as_of_function = name_for(flow.target, argument, InvalidOid);
    // One that cannot be replaced belongs to an earlier target. Even with another argument, it would catch calls.
    for (const Function &function : functions_named(flow.as_of_function)) {
        const bool replaceable = function.argument == argument && function.result == get_rel_type_id(flow.target);
        const bool is_ours = function.schema == schema && is_left_behind(function, flow.target);
        if (is_ours && (replaceable || pg::drop_unless_needed([&] { drop(function); })))
            continue;
        if (function.schema == schema && function.argument == argument)
            fail(ERRCODE_DUPLICATE_FUNCTION,
                 psprintf("function %s already exists", quote_identifier(flow.as_of_function)),
                 "Drop or rename it, or give the target another name.");
    }

    define(flow, schema);
    if (const std::optional<Function> function = find_as_of(flow))
        pg::execute_ddl(Sql() << "COMMENT ON FUNCTION " << format_procedure_qualified(function->oid)
                              << " IS 'The undeleted rows of the history at a point.'");
}

void drop_as_of(const FlowOptions &flow)
{
    const std::optional<Function> function = find_as_of(flow);
    if (function && function->owner == pg::owner_of(flow.target))
        drop(*function);
}

void refresh_as_of(FlowOptions &flow)
{
    const std::optional<Function> function = find_as_of(flow);
    if (!function)
        return;

    // The statement that changed the table passed the checks. It must not fail for the sake of this function.
    FlowOptions changed = flow;
    const ErrorData *error = pg::attempt([&] {
        pg::as_owner(BOOTSTRAP_SUPERUSERID, flow.time_zone, [&] {
            // Parsing the body would run a domain's checks on open_end, as the superuser.
            pg::set_locally("check_function_bodies", "off");
            if (pg::required_column(flow.target, flow.valid_from_column).type.oid != function->argument)
                fail(ERRCODE_DATATYPE_MISMATCH, "its argument no longer has the type of the versions' start",
                     "Create it again.");
            const Oid owner = pg::owner_of(flow.target);
            const char *name = name_for(flow.target, function->argument, function->oid);
            Oid schema = get_rel_namespace(flow.target);
            if (schema != function->schema && !is_taken(schema, flow.as_of_function, function->argument, function->oid))
                alter(*function, " SET SCHEMA ", get_namespace_name(schema));
            else
                schema = function->schema;
            if (!same_text(name, flow.as_of_function) && !is_taken(schema, name, function->argument, function->oid)) {
                alter(*function, " RENAME TO ", name);
                changed.as_of_function = name;
            }
            define(changed, schema);
            if (owner != function->owner)
                alter(*function, " OWNER TO ", GetUserNameFromId(owner, false));
        });
    });

    if (error != nullptr)
        warn(psprintf("function %s could not follow its table: %s", quote_identifier(flow.as_of_function),
                      error->message),
             "Create the function again by hand.");
    else if (!same_text(changed.as_of_function, flow.as_of_function))
        catalog::save(flow = changed);
}

} // namespace cdc::target
