// import_history.
#pragma once

#include "flow/batch.h"
#include "pg/arguments.h"

namespace cdc::flow {

BatchResult import_history(Oid target, const pg::Arguments &given);

} // namespace cdc::flow
