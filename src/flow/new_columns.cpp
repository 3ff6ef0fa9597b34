#include "flow/new_columns.h"

#include "catalog/condition_text.h"
#include "catalog/store.h"
#include "flow/creation.h"
#include "model/condition.h"
#include "model/rejects.h"
#include "pg/ddl.h"
#include "pg/sql.h"
#include "source/kinds.h"
#include "target/erased.h"
#include "target/ledger.h"

namespace cdc::flow {
namespace {

class Handover {
public:
    explicit Handover(Flow &flow) : flow_(flow)
    {
        old_.options = flow.options;
        old_.columns = std::exchange(flow.columns, {});
        as_flow(flow, [&] { offer_ = source::open_source(flow).first_offer(); });
        take_first_offer(flow, offer_);
    }

    Vec<ColumnId> match();
    const char *carry_condition(catalog::StoredCondition condition) const;
    void carry_update_list() const;
    void store();

private:
    struct Move {
        ColumnId from;
        ColumnId to;
    };

    const Move *move_of(ColumnId from) const
    {
        return moves_.find([&](Move move) { return move.from == from; });
    }
    bool is_taken(ColumnId to) const
    {
        return moves_.find([&](Move move) { return move.to == to; }) != nullptr;
    }
    void pair_up(const FlowColumn &old, bool in_any_case);
    void keep_unmatched(const FlowColumn &old);
    [[noreturn]] void refuse(const FlowColumn &old, const char *use, const char *hint) const;
    ColumnId carry_column(ColumnId id, const char *use, const char *hint) const;
    void rename_ledger_columns() const;
    void rename_replacements() const;

    Flow &flow_;
    Flow old_;
    Offer offer_;
    Vec<Move> moves_;
    int32 last_aside_ = 0;
    Vec<const char *> lost_;
};

void Handover::refuse(const FlowColumn &old, const char *use, const char *hint) const
{
    const bool is_there = pg::find_column(flow_.source(), old.source_name).has_value();
    fail(ERRCODE_UNDEFINED_COLUMN,
         psprintf("flow %s needs column \"%s\" for %s, and %s %s", flow_.name(), old.source_name, use,
                  pg::qualified_name(flow_.source()), is_there ? "is tracked without it" : "has none"),
         is_there ? "Call cdc_scd.track() again with columns that include it." : hint);
}

// It keeps the type that it has in the target, until the flow follows the source's.
void Handover::pair_up(const FlowColumn &old, bool in_any_case)
{
    const Vec<pg::Column> live = offer_.live();
    const pg::Column *found =
        in_any_case ? pg::named_in_any_case(live, old.source_name, flow_.source()) : pg::named(live, old.source_name);
    if (found == nullptr || move_of(old.id) != nullptr || is_taken(offer_.named(found->name)->id))
        return;

    FlowColumn &column = *flow_.column(offer_.named(found->name)->id);
    moves_.push({old.id, column.id});
    for (const auto role : {&FlowColumn::key_position, &FlowColumn::sequence_position, &FlowColumn::order_position})
        column.*role = old.*role;
    for (const auto name : {&FlowColumn::target_name, &FlowColumn::previous_name, &FlowColumn::staging_name})
        column.*name = old.*name;
    for (const auto flag : {&FlowColumn::tracked, &FlowColumn::ignores_nulls, &FlowColumn::overwrites})
        column.*flag = old.*flag;
    column.unknown_value = old.unknown_value;
    if (old.held() || old.is_essential() || old.staging_name != nullptr) {
        column.type = old.type;
        column.typmod = old.typmod;
        column.collation_name = old.collation_name;
    }
}

void Handover::keep_unmatched(const FlowColumn &old)
{
    if (old.is_essential())
        refuse(old,
               old.key_position        ? "keys"
               : old.sequence_position ? "sequence_by"
                                       : "order_by",
               "Rename its column, or give the flow a view that does.");
    if (!old.held() && old.staging_name == nullptr)
        return;
    FlowColumn &column = flow_.columns.push(old);
    column.place = {};
    column.id = ColumnId{--last_aside_};
    column.state = old.live() ? ColumnState::Dropped : old.state;
    column.takes_over_at.reset();
    moves_.push({old.id, column.id});
    if (old.live() && old.held())
        lost_.push(old.source_name);
}

Vec<ColumnId> Handover::match()
{
    // A column that was dropped from the old source may be back, but not one that the flow was told to let go.
    for (const bool in_any_case : {false, true}) {
        for (const ColumnState state : {ColumnState::Live, ColumnState::Dropped}) {
            for (const FlowColumn &old : old_.columns) {
                if (old.state == state && !old.has_no_role && !old.is_set_aside())
                    pair_up(old, in_any_case);
            }
        }
    }

    Vec<ColumnId> unmatched;
    for (const FlowColumn &column : flow_.columns) {
        if (column.live() && !is_taken(column.id))
            unmatched.push(column.id);
    }
    for (const FlowColumn &old : old_.columns) {
        if (move_of(old.id) == nullptr)
            keep_unmatched(old);
    }
    for (FlowColumn &column : flow_.columns) {
        if (!column.is_set_aside() || !column.successor)
            continue;
        const Move *move = move_of(*column.successor);
        column.successor = move != nullptr ? std::optional(move->to) : std::nullopt;
    }
    return unmatched;
}

ColumnId Handover::carry_column(ColumnId id, const char *use, const char *hint) const
{
    const FlowColumn &old = tested_column(old_, id);
    const Move *move = move_of(old.id);
    if (move == nullptr || !flow_.column(move->to)->live())
        refuse(old, use, hint);
    return move->to;
}

const char *Handover::carry_condition(catalog::StoredCondition condition) const
{
    return catalog::rewrite_condition(condition.text, [&](ColumnId id) {
        return psprintf("$%d",
                        number_of(carry_column(id, condition.argument, "Give a new condition in the same call.")));
    });
}

void Handover::carry_update_list() const
{
    if (std::optional<ColumnId> &list = flow_.options.update_list)
        list = carry_column(*list, "columns_to_update", "Rename its column, or give the flow a view that does.");
}

// In two steps, as one may get the name that another has.
void Handover::rename_ledger_columns() const
{
    const Oid ledger = flow_.options.ledger;
    Vec<std::array<const char *, 2>> passing;
    for (const FlowColumn &old : old_.columns) {
        const char *name = target::ledger_value_name(old);
        if (!pg::find_column(ledger, name))
            continue;
        // The user has dropped it from the target.
        if (!old.held()) {
            pg::execute_ddl(pg::Sql() << "ALTER TABLE " << pg::Table{ledger} << " DROP COLUMN " << pg::Ident{name});
            continue;
        }
        const Move &move = *move_of(old.id);
        if (move.from == move.to)
            continue;
        passing.push({pg::passing_column_name(ledger), target::ledger_value_name(*flow_.column(move.to))});
        pg::rename_column(ledger, name, passing.back()[0]);
    }
    for (const auto &[from, to] : passing)
        pg::rename_column(ledger, from, to);

    Vec<int32> old_numbers;
    Vec<int32> new_numbers;
    for (const Move &move : moves_) {
        old_numbers.push(number_of(move.from));
        new_numbers.push(number_of(move.to));
    }
    target::renumber_cleared_columns(flow_, old_numbers, new_numbers);
}

// The new source may spell a name in another letter case.
void Handover::rename_replacements() const
{
    Vec<const char *> from;
    Vec<const char *> to;
    for (const Move &move : moves_) {
        const char *old_name = old_.column(move.from)->followed_name;
        const char *name = flow_.column(move.to)->followed_name;
        if (!same_text(old_name, name)) {
            from.push(old_name);
            to.push(name);
        }
    }
    target::rename_among_erased(flow_, from, to);
}

void Handover::store()
{
    if (!lost_.empty())
        warn(psprintf("%s lacks columns that flow %s holds: %s", pg::qualified_name(flow_.source()), flow_.name(),
                      pg::name_list(lost_)),
             "Stored rows keep their values, and new ones have NULL.");
    as_flow(flow_, [&] {
        rename_ledger_columns();
        rename_replacements();
    });
    forget_reject_columns(flow_);
    catalog::remove_where(FlowColumn::table, "pkey", flow_.options.id);
    save_columns(flow_);
    flow_.progress.checkpoint.known_columns = flow_.last_column_number();
    catalog::save(flow_.progress);
    catalog::save(flow_.options);
}

} // namespace

Vec<ColumnId> match_new_columns(Flow &flow, Callback<bool(const char *argument)> is_replaced)
{
    Handover handover(flow);
    Vec<ColumnId> unmatched = handover.match();
    catalog::replace_conditions(flow.options, [&](catalog::StoredCondition condition) {
        return is_replaced(condition.argument) ? nullptr : handover.carry_condition(condition);
    });
    handover.carry_update_list();
    handover.store();
    return unmatched;
}

} // namespace cdc::flow
