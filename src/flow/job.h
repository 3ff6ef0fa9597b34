// A flow's row in pg_cron's table of jobs. pg_cron is optional. Nothing here checks rights.
#pragma once

#include "catalog/records.h"

namespace cdc::flow {

bool has_pg_cron();
// The database whose jobs pg_cron runs, or null if it is not loaded.
const char *pg_cron_database();

const char *job_name(const FlowOptions &flow);
// By id, so that it survives a rename. It must be a lone CALL, or the procedure could not commit.
const char *job_command(const FlowOptions &flow);

// pg_cron runs a job only for a role that can.
bool can_log_in(Oid role);
const char *login_hint(Oid role);

// These two return whether there was a job. Anyone can make one of that name, so it gets the flow's own command too.
bool give_job_to_owner(const FlowOptions &flow);
bool remove_job(const FlowOptions &flow);
// After the target has got a new owner.
void hand_over_job(const FlowOptions &flow);
// Scheduling an existing job changes only its times and command.
void revive_job(int64 job);

} // namespace cdc::flow
