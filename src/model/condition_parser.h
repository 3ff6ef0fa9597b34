// From a condition's text to an expression.
#pragma once

#include "catalog/records.h"

namespace cdc {

inline constexpr const char *condition_hint = "Give one boolean expression on the source's columns, such as op = 'D'.";

// Parses one boolean expression. The hooks of `parse` give its columns.
Node *analyze_condition(const char *text, ParseState *parse);

// Null for a column that is not there.
using Binder = Callback<Node *(ColumnId)>;

// For a stored one. A column may have another type than when the condition was given, as when one enum has replaced
// another.
Node *bind_columns(const char *stored, Binder binder);

} // namespace cdc
