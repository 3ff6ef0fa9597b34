// Scopes that change who we are and how the session behaves. After an error, the abort undoes them.
#pragma once

#include "pg/memory.h"

namespace cdc::pg {

// Runs the body as `role`, with the caller's settings.
void as_role(Oid role, Action body);
// Runs the body as `role` under a fixed search_path, with settings that make text and values convert the same way in
// every session. Without a time zone, the session's stays.
void as_owner(Oid role, const char *time_zone, Action body);
// Within one of the above, changes a setting until it ends.
void set_locally(const char *name, const char *value);
// Lets the current role reach all rows of its own tables, as it does without FORCE ROW LEVEL SECURITY.
void past_forced_row_security(Action body);
// As the bootstrap superuser, with the settings of as_owner. Only for SQL that runs nobody's code.
void privileged(Action body);
// As that role with the caller's settings, which is cheaper. Only for look-ups of the extension's own objects.
void as_superuser(Action body);

// A snapshot taken now, whatever the isolation level.
void with_latest_snapshot(Callback<void(Snapshot)> body);
// The snapshot that a new statement would get.
void with_statement_snapshot(Callback<void(Snapshot)> body);

// Returns the error that the body raised, with its work undone, or null. A cancellation is not caught.
ErrorData *attempt(Action body);
// The same, but it is.
ErrorData *attempt_catching_cancel(Action body);
// Returns the message of a data exception in the body, whose work is then undone, or null. Other errors go on.
const char *catching_bad_data(Action body);
// Raises any error in the body again, as one about this argument.
void reading_argument(const char *argument, const char *hint, Action body);

const char *session_time_zone();
// Whether the session has the settings that every dump begins with.
bool has_dump_settings();

} // namespace cdc::pg
