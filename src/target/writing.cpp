#include "target/writing.h"

#include "pg/error.h"

namespace cdc::target {

void require_all_written(const Flow &flow, int64 written, int64 expected)
{
    if (written != expected)
        fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             psprintf("a statement on %s wrote " INT64_FORMAT " of " INT64_FORMAT " rows", flow.name(), written,
                      expected),
             "Apply again. If that fails too, look for a trigger or rule on the target that skips or moves rows.",
             "Something else changed the rows during the batch, or kept them from being written.");
}

} // namespace cdc::target
