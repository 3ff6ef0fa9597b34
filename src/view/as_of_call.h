// A call of <target>_as_of in a view's FROM clause, which is that target under a condition.
#pragma once

#include "view/branch.h"

namespace cdc::view {

struct AsOfCall {
    Oid target;
    // What follows WHERE in the function's body.
    const char *condition_text;

    // `item` stands for the target, and `point` is the function's argument.
    Node *condition(Branch &branch, int item, Node *point) const;
};

// Empty for any other function.
std::optional<AsOfCall> recognize_as_of(Oid function);

} // namespace cdc::view
