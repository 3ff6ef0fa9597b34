#include "target/adoption.h"

#include "model/column_fit.h"
#include "model/faults.h"
#include "model/open_ends.h"
#include "pg/ddl.h"
#include "pg/names.h"
#include "pg/spi.h"
#include "target/damage.h"
#include "target/surrogates.h"

namespace cdc::target {
namespace {

using pg::Ident;
using pg::Literal;
using pg::Sql;
using pg::Table;

bool has_role(const TargetColumn &column, const char *FlowOptions::*name)
{
    return column.role->name == name;
}

const char *flag_text(const FlowOptions &options, bool is_current)
{
    const char *given = is_current ? options.flag_true : options.flag_false;
    return given != nullptr ? given : is_current ? "true" : "false";
}

// Nothing could stand in for these.
void require_keys_and_periods(const Flow &flow, Span<TargetColumn> wanted)
{
    for (const TargetColumn &column : wanted) {
        const bool is_period =
            has_role(column, &FlowOptions::valid_from_column) || has_role(column, &FlowOptions::valid_to_column);
        if (!is_period && !(column.role == &held_role && column.not_null))
            continue;
        const std::optional<pg::Column> existing = pg::find_column(flow.target(), column.name);
        if (!existing)
            fail(ERRCODE_UNDEFINED_COLUMN,
                 psprintf("cannot adopt %s: it has no column \"%s\"", flow.name(), column.name),
                 is_period ? psprintf(R"(Say what it is called, as in meta_columns => '{"%s": "its_name"}'.)",
                                      column.role->key)
                           : "Give its key columns the names that they have in the source.");
        require_to_fit(flow.target(), *existing, column.type);
    }
}

void add_missing_columns(const Flow &flow, Span<TargetColumn> wanted)
{
    Vec<const char *> held;
    for (const TargetColumn &column : wanted) {
        if (pg::find_column(flow.target(), column.name) || has_role(column, &FlowOptions::surrogate_key))
            continue;
        const char *initial = has_role(column, &FlowOptions::is_current_column)   ? flag_text(flow.options, true)
                              : has_role(column, &FlowOptions::is_deleted_column) ? "false"
                                                                                  : nullptr;
        pg::add_column(flow.target(), column.name, column.type, initial);
        if (column.role == &held_role)
            held.push(column.name);
    }
    if (!held.empty())
        ereport(NOTICE, errmsg("adding columns of the source to %s: %s", flow.name(), pg::name_list(held)),
                errhint("A value in them counts as a change. To fill them in without one, adopt with except_columns, "
                        "and then add them with cdc_scd.alter_flow()."));
}

void unify_open_ends(const Flow &flow)
{
    const pg::Column end = pg::required_column(flow.target(), flow.options.valid_to_column);
    const char *open_end = flow.options.open_end;
    if (end.not_null && open_end == nullptr)
        fail(ERRCODE_NOT_NULL_VIOLATION, psprintf("cannot adopt %s: column \"%s\" is NOT NULL", flow.name(), end.name),
             "Say what its open versions have there, as in open_end => '9999-12-31'.");
    const std::optional<Datum> start = start_of_open_ends(end.type.oid);
    if (!start && open_end == nullptr)
        return;

    const Ident to{end.name};
    Sql sql;
    sql << "UPDATE " << Table{flow.target()} << " SET " << to << " = $1 WHERE (" << to
        << " IS NULL AND $1 IS NOT NULL)";
    if (start)
        sql << " OR ((" << to << " >= $2 OR " << to << " > $1) AND " << to << " IS DISTINCT FROM $1)";
    const Datum wanted = open_end != nullptr ? pg::from_text(open_end, end.type) : 0;
    const int64 count =
        pg::execute(sql, {{end.type.oid, wanted, open_end == nullptr}, {end.type.oid, start.value_or(0), !start}});
    if (count > 0)
        ereport(open_end != nullptr ? NOTICE : WARNING,
                errmsg("set \"%s\" to %s in " INT64_FORMAT " open %s of %s", end.name,
                       open_end != nullptr ? open_end : "NULL", count, count == 1 ? "version" : "versions",
                       flow.name()),
                errhint("A flow has one open end: NULL, or the value of open_end."));
}

// A flag that contradicts its period stays, and is refused: either of the two may be the wrong one.
void unify_flags(const Flow &flow, bool is_new)
{
    const FlowOptions &options = flow.options;
    const pg::Column flag = pg::required_column(flow.target(), options.is_current_column);
    const pg::Type instant = pg::required_column(flow.target(), options.valid_to_column).type;
    const Ident name{flag.name};
    const Ident to{options.valid_to_column};

    Sql right;
    right << "CASE WHEN " << to << " IS NULL";
    if (options.open_end != nullptr)
        right << " OR " << to << pg::Operator{instant.oid, BTEqualStrategyNumber} << Literal{options.open_end}
              << "::" << instant;
    right << " THEN " << Literal{flag_text(options, true)} << " ELSE " << Literal{flag_text(options, false)} << " END";

    Sql sql;
    sql << "UPDATE " << Table{flow.target()} << " SET " << name << " = (" << right.text()
        << ")::" << pg::plain_type(flag.type.oid) << " WHERE " << name << " IS NULL";
    if (is_new || flag.type.oid != BOOLOID)
        sql << " OR " << name << "::text <> " << right.text();
    if (!is_new && flag.type.oid != BOOLOID)
        sql << " AND lower(btrim(" << name << "::text)) = lower(" << right.text() << ")";
    pg::execute(sql);
}

} // namespace

void take_spellings(Flow &flow)
{
    Vec<const char **> names;
    for (FlowColumn &column : flow.columns) {
        names.push(&column.target_name);
        names.push(&column.previous_name);
    }
    for (const Role *role : added_roles(flow.options))
        names.push(&(flow.options.*role->name));

    const Vec<pg::Column> existing = pg::columns_of(flow.target());
    for (const char **name : names) {
        const pg::Column *match = pg::named_in_any_case(existing, *name, flow.target());
        if (match != nullptr && !names.find([&](const char **other) { return same_text(*other, match->name); }))
            *name = match->name;
    }
}

void complete_shape(Flow &flow, Span<TargetColumn> wanted)
{
    const FlowOptions &options = flow.options;
    require_keys_and_periods(flow, wanted);
    const bool had_flag = pg::find_column(flow.target(), options.is_current_column).has_value();
    const std::optional<pg::Column> marks = pg::find_column(flow.target(), options.is_deleted_column);
    add_missing_columns(flow, wanted);

    if (flow.keeps_history())
        unify_open_ends(flow);
    if (options.is_current_column != nullptr)
        unify_flags(flow, !had_flag);
    if (marks && marks->type.oid == BOOLOID)
        pg::execute(Sql() << "UPDATE " << Table{flow.target()} << " SET " << Ident{marks->name} << " = false WHERE "
                          << Ident{marks->name} << " IS NULL");
    if (options.surrogate_key != nullptr)
        number_rows(flow);
}

void require_sound_history(const Layout &layout, Snapshot snapshot)
{
    Faults faults;
    const auto count = [&](const Damage &damage) {
        faults.add(damage.problem, [&] {
            return damage.row != nullptr ? layout.describe_row(*damage.row) : layout.describe_key(damage.values);
        });
    };
    find_damage(layout, snapshot, count, nullptr);
    if (faults.empty())
        return;

    const FlowOptions &options = layout.flow.options;
    const char *hint = "Correct those rows.";
    if (faults.has("wrong current flag"))
        hint =
            psprintf("Column \"%s\" must be '%s' where a version is open, and otherwise '%s'. Correct it, or name its "
                     "values, as in flag_values => 'Y,N', or its open end with open_end.",
                     options.is_current_column, flag_text(options, true), flag_text(options, false));
    else if (layout.flow.keeps_history())
        hint = "Correct those rows. Or give the flow a new target, and copy this table into it with "
               "cdc_scd.import_history(), which can mend repeats, empty periods and overlaps.";
    fail(ERRCODE_DATA_EXCEPTION, psprintf("cannot adopt %s: %s", layout.flow.name(), faults.summary()), hint,
         faults.examples());
}

} // namespace cdc::target
