#include "model/condition_parser.h"

#include "pg/error.h"
#include "pg/expression.h"
#include "pg/session.h"

namespace cdc {
namespace {

Node *parse_one_expression(const char *text)
{
    const List *statements = raw_parser(text, RAW_PARSE_PLPGSQL_EXPR);
    const auto *select = castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
    if (list_length(select->targetList) == 1) {
        // Anything beside the expression, such as a FROM clause or an alias, makes the two differ.
        SelectStmt *bare = makeNode(SelectStmt);
        bare->targetList = select->targetList;
        bare->limitOption = select->limitOption;
        const ResTarget *only = linitial_node(ResTarget, select->targetList);
        if (equal(bare, select) && only->name == nullptr)
            return only->val;
    }
    fail(ERRCODE_SYNTAX_ERROR, "it is not a single expression", condition_hint);
}

// The parser copies the operands of BETWEEN and IN, so nesting them makes a short text an enormous tree.
struct Growth {
    double copies = 1;
    double nodes = 0;
};

bool grows_too_large(Node *node, void *context)
{
    constexpr double most_nodes = 200000;
    if (node == nullptr)
        return false;
    auto &growth = *static_cast<Growth *>(context);
    growth.nodes += growth.copies;
    if (growth.nodes > most_nodes)
        return true;
    if (!IsA(node, A_Expr))
        return raw_expression_tree_walker(node, pg::for_walker(grows_too_large), context);

    const A_Expr *operation = castNode(A_Expr, node);
    const bool between = operation->kind >= AEXPR_BETWEEN;
    const double left_copies = between                       ? 4
                               : operation->kind == AEXPR_IN ? list_length(castNode(List, operation->rexpr))
                                                             : 1;
    const auto walk = [&](Node *operand, double factor) {
        const double outer = std::exchange(growth.copies, growth.copies * factor);
        const bool too_large = grows_too_large(operand, context);
        growth.copies = outer;
        return too_large;
    };
    check_stack_depth();
    return walk(operation->lexpr, left_copies) || walk(operation->rexpr, between ? 2 : 1);
}

Node *untyped(Node *node)
{
    if (IsA(node, A_Const) && IsA(&castNode(A_Const, node)->val, Integer))
        return parse_one_expression(psprintf("'%d'", static_cast<int>(intVal(&castNode(A_Const, node)->val))));
    return IsA(node, TypeCast) && IsA(castNode(TypeCast, node)->arg, A_Const) ? castNode(TypeCast, node)->arg : node;
}

bool is_named(const A_Expr &operation, const char *name)
{
    return same_text(strVal(llast(operation.name)), name);
}

bool is_equality(const A_Expr &operation)
{
    return operation.lexpr != nullptr && (is_named(operation, "=") || is_named(operation, "<>"));
}

// The server printed each constant with its type. One that a column is to equal can take the column's instead. Another
// type may have another order, so no other comparison can.
bool loosen_constants(Node *node, void *context)
{
    if (node == nullptr)
        return false;
    check_stack_depth();
    if (IsA(node, A_Expr) && is_equality(*castNode(A_Expr, node))) {
        A_Expr *operation = castNode(A_Expr, node);
        if (IsA(operation->rexpr, ParamRef))
            operation->lexpr = untyped(operation->lexpr);
        if (IsA(operation->lexpr, ParamRef))
            operation->rexpr = untyped(operation->rexpr);
        // That is how it prints IN and NOT IN.
        const bool is_in = operation->kind == (is_named(*operation, "=") ? AEXPR_OP_ANY : AEXPR_OP_ALL);
        if (IsA(operation->lexpr, ParamRef) && is_in && IsA(operation->rexpr, A_ArrayExpr)) {
            List *items = NIL;
            for (Node *item : pg::nodes_of(castNode(A_ArrayExpr, operation->rexpr)->elements))
                items = lappend(items, untyped(item));
            operation->kind = AEXPR_IN;
            operation->rexpr = pg::as_node(items);
        }
    }
    return raw_expression_tree_walker(node, pg::for_walker(loosen_constants), context);
}

Node *analyze(Node *raw, ParseState *parse)
{
    if (Growth growth; grows_too_large(raw, &growth))
        fail(ERRCODE_STATEMENT_TOO_COMPLEX, "it is too complex", "Move the logic into a function.");
    Node *expression = transformExpr(parse, raw, EXPR_KIND_OTHER);
    if (parse->p_hasSubLinks || parse->p_hasAggs || parse->p_hasWindowFuncs)
        fail(ERRCODE_FEATURE_NOT_SUPPORTED, "a condition cannot have a subquery, an aggregate or a window function",
             condition_hint);
    expression = coerce_to_boolean(parse, expression, "a condition");
    assign_expr_collations(parse, expression);
    return expression;
}

Node *bind_as_given(const char *stored, Binder binder, bool loosely)
{
    ParseState *parse = make_parsestate(nullptr);
    parse->p_sourcetext = stored;
    parse->p_ref_hook_state = &binder;
    parse->p_paramref_hook = [](ParseState *state, ParamRef *reference) {
        return (*static_cast<Binder *>(state->p_ref_hook_state))(ColumnId{reference->number});
    };
    Node *raw = parse_one_expression(stored);
    if (loosely)
        loosen_constants(raw, nullptr);
    return analyze(raw, parse);
}

} // namespace

Node *analyze_condition(const char *text, ParseState *parse)
{
    parse->p_sourcetext = text;
    return analyze(parse_one_expression(text), parse);
}

Node *bind_columns(const char *stored, Binder binder)
{
    Node *bound = nullptr;
    if (pg::attempt([&] { bound = bind_as_given(stored, binder, false); }) != nullptr)
        bound = bind_as_given(stored, binder, true);
    return bound;
}

} // namespace cdc
