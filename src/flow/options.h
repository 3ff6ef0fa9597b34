// The table of options. create_flow and alter_flow check and read every option by its row there, and
// flow_definition prints it.
#pragma once

#include "flow/draft.h"

namespace cdc::flow {

// Options are read in this order.
enum class Stage {
    Kind,       // what the others must fit
    Plain,      // those that need no source, so that a mistake is refused before the source is locked
    Roles,      // the part that each column plays
    Conditions, // a flow may have stopped for these, so alter_flow may read them before it follows a migration
    Rest,
};

// Refuses an option that would have no effect on a flow of this type and kind.
void require_options_to_fit(const Draft &draft);
// For an existing flow, fails if one that is fixed would change.
void set_options(Draft &draft, Stage stage);
bool gives_any_option(const Draft &draft);

struct Argument {
    const char *name;
    // As SQL. Null for the default.
    const char *value;
};
Vec<Argument> print_options(const Flow &flow);

} // namespace cdc::flow
