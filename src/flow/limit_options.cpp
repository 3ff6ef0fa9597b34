#include "flow/limit_options.h"

#include "model/lateness.h"
#include "pg/session.h"

namespace cdc::flow {
namespace {

const char *read_distance_in(const Flow &flow, const char *text, const char *argument,
                             std::optional<int32> FlowColumn::*role)
{
    const FlowColumn &column = *flow.in_role(role)[0];
    return read_distance(flow, text, argument, column.source_name, column.type);
}

// In the ISO form, such as P1Y6M, its place tells what it means.
bool has_unit_m(const char *text)
{
    const auto is_letter = [](char c) { return isalpha(static_cast<unsigned char>(c)) != 0; };
    for (int i = 0; text[0] != 'P' && text[i] != '\0'; i++) {
        if ((text[i] == 'm' || text[i] == 'M') && (i == 0 || !is_letter(text[i - 1])) && !is_letter(text[i + 1]))
            return true;
    }
    return false;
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
        text != nullptr ? read_distance_in(flow, text, name, &FlowColumn::sequence_position) : nullptr;
}

void set_keep_history(Draft &draft, const char *name)
{
    Flow &flow = draft.flow;
    const char *text = draft.text_unless_reset(name);
    if (text != nullptr)
        text = pg::trimmed(text);
    // The server reads that as minutes, and versions that were removed do not come back.
    if (text != nullptr && has_unit_m(text))
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid %s: '%s' may mean minutes or months", name, text),
             "Spell the unit out.");
    if (text != nullptr)
        text = flow.in_role(&FlowColumn::sequence_position).empty()
                   ? read_distance(flow, text, name, flow.options.valid_from_column, TIMESTAMPTZOID)
                   : read_distance_in(flow, text, name, &FlowColumn::sequence_position);
    flow.options.keep_history = text;
}

void set_lookback(Draft &draft, const char *name)
{
    Flow &flow = draft.flow;
    const char *text = draft.text_unless_reset(name);
    if (text != nullptr)
        text = pg_strcasecmp(pg::trimmed(text), "strict") == 0
                   ? "strict"
                   : read_distance_in(flow, text, name, &FlowColumn::order_position);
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
