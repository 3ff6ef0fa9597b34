#include "view/vetting.h"

#include "pg/expression.h"
#include "pg/relation.h"

namespace cdc::view {
namespace {

// The stable built-ins that depend only on settings which a flow fixes. docs/views.md lists them too.
// clang-format off
constexpr std::array settled_functions{
    // Casts.
    "date", "time", "timetz", "timestamp", "timestamptz", "money", "numeric", "xml", "array_in", "array_out",
    "cash_in", "cash_out", "date_in", "date_out", "domain_in", "enum_in", "enum_out", "interval_in", "interval_out",
    "multirange_in", "multirange_out", "range_in", "range_out", "record_in", "record_out", "time_in", "timestamp_in",
    "timestamp_out", "timestamptz_in", "timestamptz_out", "xml_in",
    // Formatting.
    "anytextcat", "textanycat", "array_to_string", "concat", "concat_ws", "convert", "convert_from", "convert_to",
    "format", "quote_literal", "quote_nullable", "to_char", "to_date", "to_number", "to_timestamp",
    // JSON.
    "array_to_json", "row_to_json", "to_json", "to_jsonb", "json_build_array", "json_build_object", "jsonb_build_array",
    "jsonb_build_object", "json_populate_record", "jsonb_populate_record",
    // Date arithmetic.
    "date_add", "date_part", "date_subtract", "date_trunc", "extract", "make_timestamptz", "overlaps", "timezone",
    "interval_pl_timestamptz", "timestamptz_mi_interval", "timestamptz_pl_interval",
};
// clang-format on

// Such as date_lt_timestamptz.
bool compares_times(const char *name)
{
    for (const char *type : {"date", "timestamp"}) {
        for (const char *test : {"lt", "le", "eq", "ne", "ge", "gt", "cmp"}) {
            if (same_text(name, psprintf("%s_%s_timestamptz", type, test)) ||
                same_text(name, psprintf("timestamptz_%s_%s", test, type)))
                return true;
        }
    }
    return false;
}

bool is_settled(Oid function)
{
    Oid *arguments = nullptr;
    int count = 0;
    // The offset of a time without a date is that of today.
    if (get_func_signature(function, &arguments, &count) == TIMETZOID &&
        !(count == 1 && arguments[0] == TIMESTAMPTZOID))
        return false;
    const char *name = get_func_name(function);
    return function < FirstNormalObjectId && func_volatile(function) == PROVOLATILE_STABLE &&
           (compares_times(name) || std::any_of(settled_functions.begin(), settled_functions.end(),
                                                [&](const char *listed) { return same_text(listed, name); }));
}

// InvalidOid for a node that brings in no type of its own.
Oid type_of(Node *node)
{
    const bool has_type = IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, OpExpr) ||
                          IsA(node, CoerceViaIO) || IsA(node, CoerceToDomain) || IsA(node, RelabelType) ||
                          IsA(node, ArrayCoerceExpr) || IsA(node, RowExpr);
    return has_type ? exprType(node) : InvalidOid;
}

// Whether it has a value that prints as the name that an object has at that moment.
bool names_an_object(Node *expression)
{
    bool found = false;
    pg::for_each_node(expression, [&](Node *node) {
        pg::for_each_type_within(type_of(node), [&](Oid type) {
            found = found || (!pg::is_user_defined(type) && strncmp(format_type_be(type), "reg", 3) == 0);
        });
    });
    return found;
}

// The query tree does not show those that a call leaves out.
Vec<Node *> default_arguments(const FuncExpr &call)
{
    Vec<Node *> defaults;
    if (get_func_nargs(call.funcid) <= list_length(call.args))
        return defaults;
    HeapTuple function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call.funcid));
    const Vec<Node *> given = pg::nodes_of(call.args);
    for (Node *argument : pg::nodes_of(expand_function_arguments(call.args, false, call.funcresulttype, function))) {
        if (!given.find([&](Node *own) {
                return equal(IsA(own, NamedArgExpr) ? pg::as_node(castNode(NamedArgExpr, own)->arg) : own, argument);
            }))
            defaults.push(argument);
    }
    return defaults;
}

} // namespace

void refuse(Oid view, const char *construct, Place place)
{
    fail(ERRCODE_FEATURE_NOT_SUPPORTED,
         psprintf("cannot follow the changes of view %s: it has %s", pg::qualified_name(view), construct),
         "Change the view, or use source_kind 'snapshot', which compares all of it at each apply.", nullptr, place);
}

void vet_clauses(Oid view, const Query *query)
{
    const std::initializer_list<std::pair<bool, const char *>> clauses{
        {query->hasAggs, "an aggregate"},
        {query->groupClause != NIL || query->groupingSets != NIL || query->havingQual != nullptr, "GROUP BY or HAVING"},
        {query->hasWindowFuncs, "a window function"},
        {query->distinctClause != NIL, "DISTINCT"},
        {query->limitCount != nullptr, "LIMIT"},
        {query->limitOffset != nullptr, "OFFSET, which is a LIMIT clause"},
        {query->hasSubLinks, "a subquery in an expression"},
        {query->hasTargetSRFs, "a set-returning function"},
        {query->hasRecursive, "WITH RECURSIVE"},
        {query->rowMarks != NIL, "FOR UPDATE or FOR SHARE"},
    };
    for (const auto &[is_there, construct] : clauses) {
        if (is_there)
            refuse(view, construct);
    }
}

void vet_node(Oid view, Node *node, Parts &parts)
{
    check_stack_depth();
    pg::for_each_type_within(type_of(node), [&](Oid type) {
        if (pg::is_user_defined(type) && !parts.types.contains(type))
            parts.types.push(type);
    });
    if (IsA(node, SQLValueFunction))
        refuse(view, psprintf("%s, which is not immutable", deparse_expression(node, NIL, false, false)));

    Vec<Oid> called;
    check_functions_in_node(
        node,
        [](Oid function, void *found) {
            static_cast<Vec<Oid> *>(found)->push(function);
            return false;
        },
        &called);
    for (const Oid function : called) {
        if (func_volatile(function) != PROVOLATILE_IMMUTABLE && (!is_settled(function) || names_an_object(node)))
            refuse(view, psprintf("function %s, which is not immutable", format_procedure(function)));
        if (function >= FirstNormalObjectId && !parts.functions.contains(function))
            parts.functions.push(function);
    }
    for (Node *argument : IsA(node, FuncExpr) ? default_arguments(*castNode(FuncExpr, node)) : Vec<Node *>{})
        pg::for_each_node(argument, [&](Node *inner) { vet_node(view, inner, parts); });
}

} // namespace cdc::view
