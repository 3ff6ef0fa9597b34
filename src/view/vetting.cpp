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

// Such a value prints as the name that its object has at that moment.
bool names_an_object(Node *node)
{
    const Oid type = getBaseType(exprType(node));
    const Oid element = get_element_type(type);
    return type < FirstNormalObjectId && strncmp(format_type_be(OidIsValid(element) ? element : type), "reg", 3) == 0;
}

void vet_function(Oid view, Node *call, Oid function)
{
    if (func_volatile(function) == PROVOLATILE_IMMUTABLE)
        return;
    bool settled = is_settled(function);
    pg::for_each_node(call, [&](Node *node) {
        settled = settled && !((IsA(node, Var) || IsA(node, RelabelType)) && names_an_object(node));
    });
    if (!settled)
        refuse(view, psprintf("function %s, which is not immutable", format_procedure(function)));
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

void vet_node(Oid view, Node *node, Vec<Oid> &functions)
{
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
        vet_function(view, node, function);
        if (function >= FirstNormalObjectId && !functions.contains(function))
            functions.push(function);
    }
}

} // namespace cdc::view
