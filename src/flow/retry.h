// retry_rejects.
#pragma once

#include "flow/batch.h"

namespace cdc::flow {

BatchResult retry_rejects(Oid target);

} // namespace cdc::flow
