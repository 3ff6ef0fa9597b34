// schedule and unschedule. pg_cron is optional: nothing here is needed to install or to apply.
#pragma once

#include "catalog/records.h"

namespace cdc::operate {

// Returns the job's id.
int64 schedule(Oid target, const char *schedule);
// Returns whether there was a job.
bool unschedule(Oid target);

// Null if there is no active job. It checks no rights.
const char *schedule_of(const FlowOptions &flow);

} // namespace cdc::operate
