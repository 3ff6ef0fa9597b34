// The options that shape the columns which a flow adds to its target.
#pragma once

#include "flow/draft.h"

namespace cdc::flow {

Setter set_surrogate_key;
// It also gives the other added columns their default names.
Setter set_meta_columns;
Setter set_flag_values;
Setter set_open_end;
Setter set_initial_valid_from;
Setter set_first_valid_from;

// Reads under the caller's settings but in the flow's time zone. Returns a text that reads the same under the flow's
// settings, or null for NULL.
const char *read_value(const Flow &flow, const char *argument, pg::Type type, Callback<NullableDatum()> read);

// For such a text.
void require_before_open_end(const Draft &draft, const char *argument, const char *instant);

} // namespace cdc::flow
