// Values that the catalog keeps as text must follow changes to their type.
#pragma once

#include "pg/types.h"

namespace cdc::pg {

// The text of a value of `type` after a label of an enum was renamed, however deep the enum lies in the type.
const char *relabelled_text(const char *text, Oid type, Oid enum_type, const char *from, const char *to);

} // namespace cdc::pg
