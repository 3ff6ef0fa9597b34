#include "migrate/retyping.h"

#include "capture/track.h"
#include "capture/versions.h"
#include "catalog/polled_columns.h"
#include "catalog/store.h"
#include "catalog/succession.h"
#include "migrate/notes.h"
#include "migrate/reach.h"
#include "pg/conversion.h"
#include "pg/expression.h"
#include "pg/session.h"

namespace cdc::migrate {
namespace {

bool is_column(Node *value, const AlterTableCmd &step)
{
    return IsA(value, ColumnRef) && equal(castNode(ColumnRef, value)->fields, list_make1(makeString(step.name)));
}

// What USING computes, without the cast that would happen anyway. Null if that is just the column.
Node *using_expression(const AlterTableCmd &step)
{
    const ColumnDef *column = castNode(ColumnDef, step.def);
    Node *value = column->raw_default;
    if (value != nullptr && IsA(value, TypeCast) && equal(castNode(TypeCast, value)->typeName, column->typeName))
        value = castNode(TypeCast, value)->arg;
    return value != nullptr && is_column(value, step) ? nullptr : value;
}

// USING <column> AT TIME ZONE '<name>' is the cast in that zone. Null for any other expression.
const char *zone_of_cast(Node *value, const AlterTableCmd &step)
{
    const FuncCall *call = IsA(value, FuncCall) ? castNode(FuncCall, value) : nullptr;
    if (call == nullptr || !same_text(strVal(llast(call->funcname)), "timezone") || list_length(call->args) != 2 ||
        !is_column(static_cast<Node *>(lsecond(call->args)), step))
        return nullptr;
    auto *constant = static_cast<A_Const *>(linitial(call->args));
    const char *zone = IsA(constant, A_Const) && IsA(&constant->val, String) ? strVal(&constant->val) : nullptr;
    return pg::is_zone_name(zone) ? zone : nullptr;
}

// Whether a flow would otherwise have to guess at its stored values.
bool is_essential_to_a_flow(Oid table, const char *name)
{
    const std::optional<Capture> capture = capture::find_capture(table);
    Vec<FlowOptions> by_name = catalog::select<FlowOptions>("by_source", table);
    for (const FlowOptions &flow : capture ? catalog::flows_reading(capture->id) : Vec<FlowOptions>{}) {
        if (flow.reads_view)
            by_name.push(flow);
    }
    for (const FlowOptions &flow : by_name) {
        for (const FlowColumn &column : catalog::select<FlowColumn>("pkey", flow.id)) {
            if (column.is_essential() && column.has_had_name(name))
                return true;
        }
    }
    return catalog::select<CaptureColumn>("pkey", capture ? capture->id : 0).find([&](const CaptureColumn &column) {
        return column.in_source() && same_text(column.source_name, name) && catalog::is_essential_to_a_flow(column);
    }) != nullptr;
}

std::optional<pg::Type> new_type(const AlterTableCmd &step)
{
    std::optional<pg::Type> type;
    // The statement itself reports what is wrong with the name.
    pg::attempt([&] {
        pg::Type named;
        typenameTypeIdAndMod(nullptr, castNode(ColumnDef, step.def)->typeName, &named.oid, &named.typmod);
        named.oid = getBaseTypeAndTypmod(named.oid, &named.typmod);
        type = named;
    });
    return type;
}

// The server refuses an integer that does not fit.
bool may_round(pg::Type from, pg::Type to)
{
    return pg::can_assign(from.oid, to.oid) && !pg::keeps_all_values(from, to) &&
           (pg::least_integer(from.oid) == 0 || pg::least_integer(to.oid) == 0);
}

// A foreign table's values stay as they are.
bool is_read_table(Oid table)
{
    return get_rel_relkind(table) != RELKIND_FOREIGN_TABLE &&
           (capture::find_capture(table) || catalog::find<FlowOptions>("by_source", table));
}

bool will_round(Oid relation, Oid table, const AlterTableCmd &step)
{
    const std::optional<pg::Type> to = new_type(step);
    const auto may = [&] {
        const std::optional<pg::Column> column = pg::find_column(table, step.name);
        return to && column && may_round(column->type, *to);
    };
    if (!may())
        return false;
    // As the statement is about to.
    LockRelationOid(relation, AccessExclusiveLock);
    find_all_inheritors(relation, AccessExclusiveLock, nullptr);
    const pg::CastSettings settings = pg::cast_settings();
    bool exact = true;
    if (may())
        pg::as_owner(pg::owner_of(table), nullptr, [&] { exact = pg::is_exact({table, step.name, *to, settings}); });
    return !exact;
}

// Between any other types, AT TIME ZONE is no cast.
bool is_cast_in_zone(Oid table, const AlterTableCmd &step)
{
    const std::optional<pg::Column> column = pg::find_column(table, step.name);
    const std::optional<pg::Type> to = new_type(step);
    return column && to && pg::widens({TIMESTAMPOID, column->type.typmod}, {TIMESTAMPOID, to->typmod}) &&
           pg::adds_or_drops_zone(column->type.oid, to->oid) && is_essential_to_a_flow(table, step.name);
}

bool alters_values(Oid relation, const AlterTableCmd &step)
{
    const Vec<Oid> tables = with_heirs(relation);
    if (Node *value = using_expression(step))
        return zone_of_cast(value, step) == nullptr ||
               tables.find([&](Oid table) { return is_cast_in_zone(table, step); }) == nullptr;
    return tables.find([&](Oid table) { return is_read_table(table) && will_round(relation, table, step); }) != nullptr;
}

} // namespace

void before_retyping(const AlterTableStmt &statement)
{
    Vec<const char *> unaltered;
    for (const AlterTableCmd *step : pg::nodes_of<AlterTableCmd>(statement.cmds)) {
        const Oid relation = step->subtype == AT_AlterColumnType ? relation_named(statement.relation) : InvalidOid;
        if (pg::is_own(relation) && !alters_values(relation, *step))
            unaltered.push(step->name);
    }
    leave_note(reinterpret_cast<const Node *>(&statement), unaltered);
}

Vec<capture::TypeChange> type_changes(const AlterTableStmt &statement)
{
    const Span<const char *> unaltered = take_note(reinterpret_cast<const Node *>(&statement));
    Vec<capture::TypeChange> changes;
    for (const AlterTableCmd *step : pg::nodes_of<AlterTableCmd>(statement.cmds)) {
        if (pg::sets_expression(*step))
            changes.push({step->name, true, {}});
        if (step->subtype != AT_AlterColumnType)
            continue;
        Node *value = using_expression(*step);
        changes.push({step->name, !has_name(unaltered, step->name),
                      pg::cast_settings(value != nullptr ? zone_of_cast(value, *step) : nullptr)});
    }
    return changes;
}

void note_type_changes(Oid table, Span<capture::TypeChange> changes)
{
    for (const capture::TypeChange &change : changes) {
        const std::optional<pg::Column> column = pg::find_column(table, change.column);
        if (!column || !catalog::find<FlowOptions>("by_source", table))
            continue;
        Retyping retyping;
        retyping.version = capture::draw_marker();
        retyping.type = column->type.oid;
        retyping.typmod = column->type.typmod;
        retyping.settings = change.settings;
        retyping.recomputed = change.alters_values;
        catalog::note_retyped_column(table, change.column, retyping);
    }
}

} // namespace cdc::migrate
