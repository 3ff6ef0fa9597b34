#include "pg/expression.h"

namespace cdc::pg {
namespace {

bool visit_tree(Node *node, void *visit)
{
    CHECK_FOR_INTERRUPTS();
    if (node == nullptr)
        return false;
    (*static_cast<Callback<void(Node *)> *>(visit))(node);
    return expression_tree_walker(node, for_walker(visit_tree), visit);
}

Node *replace_in_tree(Node *node, void *replace)
{
    CHECK_FOR_INTERRUPTS();
    if (node == nullptr)
        return nullptr;
    Node *replacement = (*static_cast<Callback<Node *(Node *)> *>(replace))(node);
    return replacement != nullptr ? replacement : expression_tree_mutator(node, for_walker(replace_in_tree), replace);
}

} // namespace

void for_each_node(Node *tree, Callback<void(Node *)> visit)
{
    visit_tree(tree, &visit);
}

Node *with_replacements(Node *tree, Callback<Node *(Node *)> replace)
{
    return replace_in_tree(tree, &replace);
}

Node *without_relabeling(Node *node)
{
    while (IsA(node, RelabelType))
        node = as_node(castNode(RelabelType, node)->arg);
    return node;
}

Node *cast_argument(Node *node)
{
    switch (nodeTag(node)) {
    case T_RelabelType:
        return as_node(castNode(RelabelType, node)->arg);
    case T_CoerceViaIO:
        return as_node(castNode(CoerceViaIO, node)->arg);
    case T_CoerceToDomain:
        return as_node(castNode(CoerceToDomain, node)->arg);
    case T_CollateExpr:
        return as_node(castNode(CollateExpr, node)->arg);
    case T_FuncExpr: {
        const FuncExpr &call = *castNode(FuncExpr, node);
        const bool is_cast = call.funcformat == COERCE_EXPLICIT_CAST || call.funcformat == COERCE_IMPLICIT_CAST;
        return is_cast ? static_cast<Node *>(linitial(call.args)) : nullptr;
    }
    default:
        return nullptr;
    }
}

} // namespace cdc::pg
