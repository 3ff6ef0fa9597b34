// CALL run: applies flows to the end, committing batch by batch.
#pragma once

#include "pg/memory.h"

namespace cdc::operate {

// Without a target, every flow of the caller's. It must be called where it may commit.
void run(std::optional<Oid> target, std::optional<int64> batch_size);

} // namespace cdc::operate
