#include "flow/limit_options.h"

#include "pg/distance.h"
#include "pg/session.h"

namespace cdc::flow {
namespace {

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

void set_max_lateness(Draft &draft, const char *name)
{
    Flow &flow = draft.flow;
    const char *text = draft.text_unless_reset(name);
    flow.options.max_lateness =
        text != nullptr ? read_distance(flow, text, name, *flow.in_role(&FlowColumn::sequence_position)[0]) : nullptr;
}

void set_lookback(Draft &draft, const char *name)
{
    Flow &flow = draft.flow;
    const char *text = draft.text_unless_reset(name);
    if (text != nullptr)
        text = pg_strcasecmp(text, "strict") == 0
                   ? "strict"
                   : read_distance(flow, text, name, *flow.in_role(&FlowColumn::order_position)[0]);
    flow.options.lookback = text;
}

void set_max_delete_fraction(Draft &draft, const char *name)
{
    // One form of alter_flow takes a text here, so that '' can reset it.
    const char *text = nullptr;
    if (draft.given.type_of(name) == TEXTOID)
        text = draft.text_unless_reset(name);
    else if (const std::optional<Datum> number = draft.given.optional(name, FLOAT8OID))
        text = psprintf("%.17g", DatumGetFloat8(*number));

    FlowOptions &options = draft.flow.options;
    options.max_delete_fraction = text != nullptr ? std::optional(read_fraction(options, text)) : std::nullopt;
}

void set_on_bad_row(Draft &draft, const char *name)
{
    const char *text = draft.given.string(name);
    draft.flow.options.on_bad_row = *text != '\0' ? read_keyword<OnBadRow>(text, name) : OnBadRow::Reject;
}

} // namespace cdc::flow
