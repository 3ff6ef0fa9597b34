// Who makes a change: what the application says in the setting cdc_scd.context, and what the server knows.
#pragma once

#include "catalog/records.h"

namespace cdc::capture {

inline constexpr const char *context_column_name = "_context";

// The server keeps a value that was set before the library was loaded, and ends a local one with its transaction.
void define_context_setting();
// For the rest of the transaction.
void set_context(const char *text);
// A jsonb, valid until the next call. No setting makes it fail.
Datum current_context();

// Where the capture's changes have it. Empty if it records none, or if the column is gone.
std::optional<int> context_position(const Capture &capture);

} // namespace cdc::capture
