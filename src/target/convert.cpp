#include "target/convert.h"

#include "catalog/store.h"
#include "model/column_fit.h"
#include "model/rejects.h"
#include "pg/conversion.h"
#include "pg/error.h"
#include "pg/session.h"
#include "target/as_of.h"
#include "target/copies.h"
#include "target/distinctions.h"

namespace cdc::target {
namespace {

struct Move {
    FlowColumn *column;
    const Hop *hop;
    Span<pg::Conversion> conversions{};
};

Move plan_move(const Flow &flow, FlowColumn &column, const Hop &hop)
{
    const pg::Type to = hop.to;
    const bool recollated = changes_collation(column, to);

    Vec<pg::Conversion> conversions;
    for (const Holder &holder : holders_of(flow, column)) {
        const pg::Type has = holder.column.type;
        // A table of the user's may be wider already.
        const bool was_the_same = has.oid == column.type && has.typmod == column.typmod;
        const bool can_stay =
            !recollated && fits(has, to) && pg::widens(to, has) && !(was_the_same && pg::widens(has, to));
        // But 1.5 must become 1.50 where the source's did.
        const bool is_respelt = !pg::widens(type_of(column), to) && !pg::narrows(has, to);
        if (has != to && (!can_stay || is_respelt))
            conversions.push({holder.table, holder.column.name, to, hop.settings});
    }
    return {&column, &hop, conversions};
}

bool is_in_use(const Move &move)
{
    return !std::all_of(move.conversions.begin(), move.conversions.end(), pg::is_unhindered);
}

// Returns whether no value is lost. If old values do not fit, the tables get a wider type where batches can read one:
// all of them, as values pass between the target and the ledger.
bool make_room(const Move &move)
{
    const auto is_exact = [&] { return std::all_of(move.conversions.begin(), move.conversions.end(), pg::is_exact); };
    if (is_exact())
        return true;
    bool has_grown = false;
    for (pg::Conversion &conversion : move.conversions) {
        const pg::Type roomy =
            pg::roomy_type(pg::required_column(conversion.table, conversion.column).type, conversion.type);
        if (roomy != conversion.type && fits(roomy, conversion.type)) {
            conversion.type = roomy;
            has_grown = true;
        }
    }
    return has_grown && is_exact();
}

bool can_keep_values(const Move &move)
{
    const bool must_keep = move.column->is_essential() || pg::widens(type_of(*move.column), move.hop->to);
    if (!must_keep && is_in_use(move))
        return false;
    return make_room(move) || must_keep;
}

void require_usable(const Flow &flow, const Offer &offer, const FlowColumn &column, pg::Type type)
{
    const bool needs_time =
        column.sequence_position == 0 && offer.kind->is(SourceKind::InOrder) && flow.options.deletes != Deletes::Ignore;
    if (!OidIsValid(pg::less_than_operator(type.oid)) || (needs_time && !pg::is_date_or_time(type.oid)))
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf(needs_time ? "type %s is no date or time, which deletes need" : "type %s cannot be sorted",
                      pg::type_name(type)),
             old_type_hint);
}

void require_same_distinctions(const Flow &flow, const Offer &offer, Span<Move> moves)
{
    const FlowColumn *key = nullptr;
    for (const Move &move : moves) {
        FlowColumn &column = *move.column;
        if (!column.is_essential() || !may_compare_differently(column, move.hop->to))
            continue;
        key = column.key_position ? &column : key;
        following(flow, column, [&] {
            require_usable(flow, offer, column, move.hop->to);
            if ((column.sequence_position || column.order_position) && !std::exchange(column.is_misordered, false))
                require_same_order(flow, &offer, column, *move.hop);
        });
    }
    const auto hop_of = [&](const FlowColumn &column) {
        const Move *move = moves.find([&](const Move &other) { return other.column == &column; });
        return move != nullptr ? move->hop : nullptr;
    };
    if (key != nullptr)
        following(flow, *key, [&] { require_distinct_keys(flow, offer, hop_of); });
}

// restate_unknown_member drops a value that no longer fits, but the member cannot do without a key.
void convert_unknown_value(FlowColumn &column, Callback<const char *(const char *)> convert)
{
    const ErrorData *error = pg::attempt([&] {
        if (const char *text = convert(column.unknown_value))
            column.unknown_value = pg::to_text(pg::from_text(text, type_of(column)), column.type);
    });
    if (error != nullptr && column.key_position)
        fail(ERRCODE_DATA_EXCEPTION, psprintf("the key of unknown_member does not fit: %s", error->message),
             old_type_hint);
}

// A number would be read as seconds, and take all the history.
void give_up_keep_history(Flow &flow, Oid from, Oid to)
{
    const bool still_fits = OidIsValid(pg::distance_type(to)) && pg::is_date_or_time(from) == pg::is_date_or_time(to);
    if (!still_fits && std::exchange(flow.options.keep_history, nullptr) != nullptr)
        warn(psprintf("flow %s keeps all versions from now on, as its keep_history was given for type %s", flow.name(),
                      format_type_be(from)),
             "Give it again with cdc_scd.alter_flow().");
}

// Those of the column that the flow's records hold as text, and the function that takes one.
void convert_records(Flow &flow, const Move &move)
{
    FlowColumn &column = *move.column;
    // The type of a column that no table holds may be gone.
    const pg::Type from = get_typisdefined(column.type) ? type_of(column) : pg::plain_type(TEXTOID);
    note_type(column, move.hop->to);
    // With no length, as a cast would cut a text that is too long.
    const auto converted = [&](const char *text) {
        return pg::converted_text(text, from, pg::plain_type(column.type), move.hop->settings);
    };
    if (column.unknown_value != nullptr)
        convert_unknown_value(column, converted);
    if (from.oid != column.type)
        convert_rejects(flow, column, converted);
    if (!column.sequence_position && !column.order_position)
        return;

    Progress &progress = flow.progress;
    const auto convert = [&](const char *&text) {
        text = pg::converted_text(text, from, move.hop->to, move.hop->settings);
    };
    if (column.order_position && !progress.checkpoint.watermark.empty())
        convert(progress.checkpoint.watermark[*column.order_position]);
    if (column.sequence_position == 0) {
        convert(progress.newest);
        // These were computed, so they need be no value that a row could have. The newest is a safe limit too.
        for (const char **limit : {&progress.pruned_before, &progress.history_from}) {
            if (pg::catching_bad_data([&] { convert(*limit); }) != nullptr)
                *limit = progress.newest;
        }
        give_up_keep_history(flow, from.oid, column.type);
        convert(flow.options.open_end);
        convert(flow.options.first_valid_from);
        convert(flow.options.unknown_from);
        if (flow.keeps_history() && from.oid != column.type)
            create_as_of(flow.options);
        catalog::save(flow.options);
    }
    catalog::save(progress);

    const char *limit = column.sequence_position == 0 && flow.options.max_lateness != nullptr ? "max_lateness"
                        : column.order_position == 0 && flow.options.lookback != nullptr      ? "lookback"
                                                                                              : nullptr;
    if (limit != nullptr && pg::is_date_or_time(from.oid) != pg::is_date_or_time(column.type))
        warn(psprintf("the %s of flow %s was given for a column of type %s", limit, flow.name(), pg::type_name(from)),
             "Give it again with cdc_scd.alter_flow().");
}

// The server does not say which column of a statement it failed on.
const char *suspects_among(Span<Move> moves)
{
    if (const Move *used = moves.find(is_in_use))
        return used->column->source_name;
    pg::Sql names;
    pg::Separator comma("\" or \"");
    for (const Move &move : moves)
        names << comma() << move.column->source_name;
    return names.text();
}

void make_moves(Flow &flow, Span<Move> moves)
{
    Vec<pg::Conversion> conversions;
    for (const Move &move : moves)
        conversions.append(move.conversions);
    following(
        flow, [&] { return suspects_among(moves); }, [&] { pg::convert_columns(conversions); });
    for (const Move &move : moves)
        following(flow, *move.column, [&] { convert_records(flow, move); });
}

} // namespace

void convert_columns(Flow &flow, const Offer &offer, Span<Route> routes,
                     Callback<void(FlowColumn &, const Hop &)> give_up)
{
    for (int round = 0; routes.find([&](const Route &route) { return route.hops.size() > round; }) != nullptr;
         round++) {
        Vec<Move> moves;
        for (const Route &route : routes) {
            if (route.hops.size() <= round)
                continue;
            Move &move = moves.push(plan_move(flow, *route.column, route.hops[round]));
            if (!can_keep_values(move)) {
                give_up(*move.column, *move.hop);
                move.conversions = {};
            } else if (move.column->live()) {
                log_step(flow, pg::widens(type_of(*move.column), move.hop->to) ? "widened" : "converted", *move.column);
            }
        }
        require_same_distinctions(flow, offer, moves);
        make_moves(flow, moves);
    }
}

void release_types(Flow &flow, Callback<bool(Oid table, const char *column)> uses_it)
{
    const Hop to_text{pg::plain_type(TEXTOID)};
    Vec<Move> moves;
    for (FlowColumn &column : flow.columns) {
        if (holders_of(flow, column).find([&](const Holder &holder) {
                return uses_it(holder.table, holder.column.name);
            }))
            moves.push(plan_move(flow, column, to_text));
    }
    for (const Move &move : moves) {
        FlowColumn &column = *move.column;
        column.is_misordered = (column.sequence_position || column.order_position) &&
                               pg::attempt([&] { require_same_order(flow, nullptr, column, to_text); }) != nullptr;
    }
    make_moves(flow, moves);
    for (const Move &move : moves)
        catalog::save(*move.column);
}

} // namespace cdc::target
