// What the trigger at the start of a statement tells the one at its end.
#pragma once

#include "pg/memory.h"

namespace cdc::migrate {

// The texts are copied.
void leave_note(const Node *statement, Span<const char *> texts);
// Once. Empty if none was left.
Span<const char *> take_note(const Node *statement);

} // namespace cdc::migrate
