#include "model/lateness.h"

#include "pg/arguments.h"
#include "pg/distance.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc {
namespace {

std::optional<Datum> less(const Layout &layout, std::optional<Datum> instant, const char *distance)
{
    return instant && distance != nullptr ? std::optional(pg::subtract(*instant, layout.instant_type(), distance))
                                          : std::nullopt;
}

// The server reads one as seconds, whatever spaces and punctuation are around it. '1:30' and '1-6' have implied units.
bool is_bare_number(const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        const bool follows_digit = at != text && isdigit(static_cast<unsigned char>(at[-1])) != 0;
        if (isalpha(static_cast<unsigned char>(*at)) != 0 || *at == ':' || (*at == '-' && follows_digit))
            return false;
    }
    return strpbrk(text, "123456789") != nullptr;
}

} // namespace

const char *read_distance(const Flow &flow, const char *text, const char *argument, const char *column, Oid measured)
{
    const Oid oid = pg::distance_type(measured);
    if (!OidIsValid(oid))
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf("%s does not fit column \"%s\" of type %s", argument, column, format_type_be(measured)),
             "It needs a number, a date or a timestamp.");

    const pg::Type type = pg::plain_type(oid);
    const char *hint = oid == INTERVALOID ? "Give an interval, such as '5 minutes'." : "Give a number, such as '100'.";
    text = pg::trimmed(text);
    pg::reading_argument(argument, hint, [&] {
        if (oid == INTERVALOID && is_bare_number(text))
            fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("'%s' has no unit", text), hint);
        const Datum distance = pg::from_text(text, type);
        if (pg::compare(distance, pg::from_text("0", type), type) < 0)
            fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("'%s' is negative", text), hint);
        pg::as_owner(GetUserId(), flow.options.time_zone, [&] {
            text = pg::to_text(distance, oid);
            if (strchr(text, 'N') != nullptr || strstr(text, "nfinity") != nullptr)
                fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("'%s' is not finite", text), hint);
            // A distance that leaves the type's range would fail every batch.
            if (oid == INTERVALOID)
                pg::subtract(pg::instant_as(0, pg::plain_type(measured)), pg::plain_type(measured), text);
        });
    });
    return text;
}

std::optional<Datum> later_of(const Layout &layout, std::optional<Datum> a, std::optional<Datum> b)
{
    return !b || (a && layout.compare_instants(*a, *b) > 0) ? a : b;
}

std::optional<Datum> pruned_before(const Layout &layout)
{
    return layout.instant_from(layout.flow.progress.pruned_before);
}

std::optional<Datum> known_from(const Layout &layout)
{
    return later_of(layout, pruned_before(layout), layout.rules.history_from);
}

std::optional<Datum> earliest_allowed(const Layout &layout)
{
    const std::optional<Datum> newest = layout.instant_from(layout.flow.progress.newest);
    return later_of(layout, known_from(layout), less(layout, newest, layout.flow.options.max_lateness));
}

std::optional<Datum> present_instant(const Layout &layout, TimestampTz now)
{
    const pg::Type type = layout.instant_type();
    return pg::is_date_or_time(type.oid) ? pg::instant_as(now, type) : layout.instant_from(layout.flow.progress.newest);
}

std::optional<Datum> history_cut_off(const Layout &layout, TimestampTz now)
{
    return less(layout, present_instant(layout, now), layout.flow.options.keep_history);
}

} // namespace cdc
