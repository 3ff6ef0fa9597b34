#include "flow/pending.h"

#include "catalog/store.h"
#include "flow/batch.h"
#include "pg/session.h"
#include "pg/spi.h"
#include "source/kinds.h"

namespace cdc::flow {
namespace {

// An extract taken now would refuse the dated ones that are to come, or load the one that the flow was paused or reset
// for.
bool must_spare_extract(const Flow &flow)
{
    return source::kind_of(flow.options).is(SourceKind::Whole) &&
           (flow.checkpoint().is_dated || flow.progress.paused || flow.must_reread() || awaits_extract(flow));
}

} // namespace

void apply_pending(Flow &flow, bool is_last)
{
    BatchRequest request;
    request.limit.only_if_different = true;
    request.is_last = is_last;
    if (flow.progress.loaded && !must_spare_extract(flow))
        apply_batch(flow, request);
}

const ErrorData *attempt_on(Flow &flow, Action body)
{
    ErrorData *error = pg::attempt(body);
    if (error == nullptr)
        return nullptr;
    const int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
    if (category == ERRCODE_TRANSACTION_ROLLBACK || category == ERRCODE_INSUFFICIENT_RESOURCES ||
        error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
        ReThrowError(error);
    flow = load_flow(catalog::get<FlowOptions>(flow.options.id));
    return error;
}

bool awaits_extract(const Flow &flow)
{
    bool is_empty = false;
    if (source::kind_of(flow.options).is(SourceKind::Whole))
        as_flow(flow, [&] { is_empty = !pg::has_rows(flow.source()); });
    return is_empty;
}

} // namespace cdc::flow
