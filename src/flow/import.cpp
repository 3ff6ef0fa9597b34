#include "flow/import.h"

#include "catalog/store.h"
#include "flow/adoption.h"
#include "flow/draft.h"
#include "flow/isolation.h"
#include "flow/locks.h"
#include "flow/pending.h"
#include "history/read.h"
#include "pg/names.h"
#include "pg/spi.h"
#include "source/kinds.h"
#include "source/reconcile.h"
#include "target/surrogates.h"

namespace cdc {

enum class OnOverlap { Stop, Trim };
template <>
inline constexpr std::array keywords<OnOverlap>{"stop", "trim"};

} // namespace cdc

namespace cdc::flow {
namespace {

const history::Format *read_format(const char *text)
{
    if (text == nullptr)
        return nullptr;
    const auto is_named = [&](const history::Format &format) { return pg_strcasecmp(format.name, text) == 0; };
    if (const history::Format *format = history::formats().find(is_named))
        return format;
    refuse_keyword(text, "format", pg::names_of(history::formats()));
}

history::Request read_request(const pg::Arguments &given)
{
    const auto column = [&](const char *name) {
        return given.is_null(name) ? nullptr : pg::read_name(given.string(name), name);
    };
    history::Request request;
    request.relation = given.relation("history");
    request.format = read_format(given.optional_string("format"));
    request.valid_from = column("valid_from");
    request.valid_to = column("valid_to");
    request.is_deleted = column("is_deleted");
    request.end_gap = given.optional_string("end_gap");
    request.open_end = given.optional_string("open_end");
    request.trims = read_keyword<OnOverlap>(given.string("on_overlap"), "on_overlap") == OnOverlap::Trim;
    request.settings = pg::cast_settings();
    return request;
}

void require_to_fit(const Flow &flow, Oid history)
{
    if (!flow.keeps_history())
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("cannot import history into %s, which is not of type 2", flow.name()),
             "To keep the rows of a type 1 or 3 table, create its flow with adopt => true.");
    pg::require_select(history);
    pg::lock_existing(history, AccessShareLock);
    if (!pg::has_rows_to_read(history))
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s has no rows to import", pg::qualified_name(history)),
             "Give a table or view.");
}

// A loaded table or extract shows every key that exists, so one that the target lacks is gone by now.
std::optional<Datum> when_keys_are_lacking(const Layout &layout)
{
    if (!layout.flow.progress.loaded || !layout.offer.kind->is(SourceKind::InOrder))
        return std::nullopt;
    const TimestampTz now = GetCurrentTimestamp();
    return layout.sequence.empty() ? TimestampTzGetDatum(now) : source::as_observed(layout, now);
}

[[noreturn]] void refuse_numbers(const Flow &flow, Oid history)
{
    fail(
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        psprintf("cannot keep the surrogate keys in column \"%s\" of %s: flow %s has loaded, and has given out its own",
                 flow.options.surrogate_key, pg::qualified_name(history), flow.name()),
        "Create the flow with load_now => false, and import before its first apply. For new numbers, import a view "
        "without that column.");
}

void import_into(Flow &flow, const Offer &offer, const history::Request &request, Batch &batch)
{
    bool has_numbers = false;
    pg::lock_relations_of(pg::Sql() << "SELECT * FROM " << pg::Table{request.relation});
    batch.make_pass(offer, {}, [&](Pipeline &pipeline) {
        const history::Outcome outcome = history::read_into(
            pipeline.sink, pipeline.layout, request, when_keys_are_lacking(pipeline.layout), [&](int64 greatest) {
                has_numbers = true;
                flow.progress.last_surrogate = std::max(flow.progress.last_surrogate, greatest);
            });
        if (outcome.changes_target && has_numbers && flow.progress.loaded)
            refuse_numbers(flow, request.relation);
        pipeline.reading.events = outcome.changes_target ? outcome.rows : 0;
        return flow.checkpoint();
    });
    if (!batch.result().batch_id)
        return;
    if (has_numbers)
        target::require_distinct_numbers(flow);
    carry_on_from_rows(flow, offer);
    if (flow.progress.loaded)
        batch.conform_rows(offer);
    batch.record();
}

} // namespace

BatchResult import_history(Oid target, const pg::Arguments &given)
{
    require_writable();
    const history::Request request = read_request(given);
    Flow flow = lock_flow(target, "import history into it");
    require_to_fit(flow, request.relation);
    require_read_committed(psprintf("import history into %s", flow.name()));

    // A key's first version may be pending. Late events of other kinds find their own place.
    const SourceKind &kind = source::kind_of(flow.options);
    if (kind.is(SourceKind::Captured) && kind.is(SourceKind::InOrder))
        apply_pending(flow);

    Offer offer;
    as_flow(flow, [&] { offer = catch_up(flow); });
    Batch batch(flow);
    as_flow(flow, [&] { import_into(flow, offer, request, batch); });
    if (const std::optional<int64> id = batch.result().batch_id)
        catalog::log_call(flow.options.id, "import",
                          psprintf("%s, in batch " INT64_FORMAT, pg::qualified_name(request.relation), *id));
    return batch.result();
}

} // namespace cdc::flow
