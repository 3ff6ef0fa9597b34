// Walking and rewriting the server's expression trees.
#pragma once

#include "pg/memory.h"

namespace cdc::pg {

template <typename T>
Node *as_node(T *node)
{
    return reinterpret_cast<Node *>(node);
}

template <typename T>
Expr *as_expr(T *node)
{
    return reinterpret_cast<Expr *>(node);
}

template <typename T = Node>
Vec<T *> nodes_of(const List *list)
{
    Vec<T *> nodes;
    for (int i = 0; i < list_length(list); i++)
        nodes.push(static_cast<T *>(list_nth(list, i)));
    return nodes;
}

// Parents come before their children.
void for_each_node(Node *tree, Callback<void(Node *)> visit);
// A copy in which each node that `replace` gives another for is replaced. It returns null for the rest.
Node *with_replacements(Node *tree, Callback<Node *(Node *)> replace);
// Without the casts around it that change no bytes.
Node *without_relabeling(Node *node);
// What the node casts or collates, or null if it does something else.
Node *cast_argument(Node *node);

} // namespace cdc::pg
