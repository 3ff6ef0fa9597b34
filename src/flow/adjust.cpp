#include "flow/adjust.h"

#include "catalog/store.h"
#include "flow/fit.h"
#include "flow/locks.h"
#include "model/condition.h"
#include "pg/distance.h"
#include "pg/names.h"
#include "pg/session.h"
#include "target/follow.h"
#include "target/ledger.h"

namespace cdc::flow {
namespace {

// Null for an option that is being reset.
const char *value_of(const char *given)
{
    return given == nullptr || *given == '\0' ? nullptr : given;
}

const char *read_distance(const Flow &flow, const char *text, const char *argument, const FlowColumn &column)
{
    const Oid oid = pg::distance_type(column.type);
    if (!OidIsValid(oid))
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf("%s does not fit column \"%s\" of type %s", argument, column.source_name,
                      format_type_be(column.type)),
             "It needs a number, a date or a timestamp.");

    const pg::Type type = pg::plain_type(oid);
    const char *hint = oid == INTERVALOID ? "Give an interval, such as '5 minutes'." : "Give a number, such as '100'.";
    pg::reading_argument(argument, hint, [&] {
        char *rest = nullptr;
        if (oid == INTERVALOID && strtod(text, &rest) != 0 && *rest == '\0')
            fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("'%s' has no unit", text), hint);
        const Datum distance = pg::from_text(text, type);
        if (ApplySortComparator(distance, false, pg::from_text("0", type), false, pg::make_comparator(type)) < 0)
            fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("'%s' is negative", text), hint);
        pg::as_owner(GetUserId(), flow.options.time_zone, [&] {
            text = pg::to_text(distance, oid);
            if (strchr(text, 'N') != nullptr || strstr(text, "nfinity") != nullptr)
                fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("'%s' is not finite", text), hint);
            // A distance that leaves the type's range would fail every batch.
            if (oid == INTERVALOID)
                pg::subtract(pg::instant_as(0, pg::plain_type(column.type)), pg::plain_type(column.type), text);
        });
    });
    return text;
}

double read_fraction(const FlowOptions &options, const char *text)
{
    const char *hint = "Give a number from 0 to 1.";
    double fraction = 0;
    pg::reading_argument("max_delete_fraction", hint,
                         [&] { fraction = DatumGetFloat8(pg::from_text(text, pg::plain_type(FLOAT8OID))); });
    if (!(fraction >= 0 && fraction <= 1))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid max_delete_fraction: %s", text), hint);
    if (options.deletes == Deletes::Ignore)
        fail(ERRCODE_INVALID_PARAMETER_VALUE, "max_delete_fraction does not fit deletes 'ignore'",
             "Leave out one of the two.");
    return fraction;
}

} // namespace

void set_conditions(Flow &flow, const Offer &offer, const Adjustments &given)
{
    FlowOptions &options = flow.options;
    require_kind(options, value_of(given.apply_as_truncates) != nullptr, "apply_as_truncates", SourceKind::InOrder,
                 false);
    const auto set = [&](const char *&stored, const char *text, const char *argument) {
        if (text != nullptr)
            stored = value_of(text) != nullptr ? resolve_condition(text, argument, flow, offer) : nullptr;
    };
    set(options.delete_condition, given.apply_as_deletes, "apply_as_deletes");
    set(options.truncate_condition, given.apply_as_truncates, "apply_as_truncates");
}

void set_limits(Flow &flow, const Adjustments &given)
{
    FlowOptions &options = flow.options;
    const char *lateness = value_of(given.max_lateness);
    const char *lookback = value_of(given.lookback);
    const char *fraction = value_of(given.max_delete_fraction);
    require_kind(options, lateness != nullptr, "max_lateness", SourceKind::InOrder, false);
    require_kind(options, lookback != nullptr, "lookback", SourceKind::OrderBy);
    require_kind(options, fraction != nullptr, "max_delete_fraction", SourceKind::Whole);

    if (lateness != nullptr)
        lateness = read_distance(flow, lateness, "max_lateness", *flow.in_role(&FlowColumn::sequence_position)[0]);
    if (given.max_lateness != nullptr)
        options.max_lateness = lateness;

    if (lookback != nullptr && pg_strcasecmp(lookback, "strict") == 0)
        lookback = "strict";
    else if (lookback != nullptr)
        lookback = read_distance(flow, lookback, "lookback", *flow.in_role(&FlowColumn::order_position)[0]);
    if (given.lookback != nullptr)
        options.lookback = lookback;

    if (given.max_delete_fraction != nullptr)
        options.max_delete_fraction =
            fraction != nullptr ? std::optional(read_fraction(options, fraction)) : std::nullopt;
    if (given.on_bad_row != nullptr)
        options.on_bad_row =
            *given.on_bad_row != '\0' ? read_keyword<OnBadRow>(given.on_bad_row, "on_bad_row") : OnBadRow::Reject;
}

void set_tracked_columns(Flow &flow, const Offer &offer, const char *only, const char *except)
{
    const bool tracks = flow.keeps_history() || flow.keeps_previous();
    require_type(flow.options, only != nullptr, "track_history", tracks, "2 or 3");
    require_type(flow.options, except != nullptr, "track_history_except", tracks, "2 or 3");
    flow.options.track_new_columns = tracks && only == nullptr;

    const Vec<pg::Column> live = offer.live();
    const Vec<bool> chosen =
        pg::choose_columns({only, "track_history"}, {except, "track_history_except"}, live, flow.source());
    for (int i = 0; i < live.size(); i++) {
        FlowColumn &column = *flow.column(offer.named(live[i].name)->id);
        const bool trackable = column.held() && !column.key_position;
        if (only != nullptr && chosen[i] && !trackable)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("column \"%s\" in track_history is %s", column.source_name,
                          column.held() ? "a key" : "not held by the target"),
                 "Only columns that the target holds, other than keys, can be tracked.");
        column.tracked = tracks && trackable && chosen[i] && (only != nullptr || !column.sequence_position);
    }
}

void alter_flow(Oid target, const Adjustments &given)
{
    Flow flow = lock_flow(target, "alter its flow");
    if (flow.is_stream())
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("%s is a stream, which has no options to alter", flow.name()),
             "Drop it with cdc_scd.drop_flow(), and create another.");

    Offer offer;
    as_flow(flow, [&] { offer = source::open_source(flow).offer(); });
    set_conditions(flow, offer, given);
    as_flow(flow, [&] { target::follow_schema(flow, offer); });
    set_limits(flow, given);
    if (given.track_history != nullptr || given.track_history_except != nullptr) {
        set_tracked_columns(flow, offer, value_of(given.track_history), value_of(given.track_history_except));
        for (FlowColumn &column : flow.columns)
            catalog::save(column);
    }
    catalog::save(flow.options);

    as_flow(flow, [&] {
        target::follow_schema(flow, offer);
        target::index_ledger_by_sequence(flow);
    });
}

} // namespace cdc::flow
