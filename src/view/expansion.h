// From a view's query tree to a Branch.
#pragma once

#include "view/definition.h"

namespace cdc::view {

// At each UNION ALL that it meets, it takes the right arm if the next of `turns` is true. It adds a false where they
// run out. The definition gains the views and parts that the branch is made of.
Branch &expand(Definition &definition, Vec<bool> &turns, LOCKMODE mode);

} // namespace cdc::view
