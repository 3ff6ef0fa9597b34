#include "target/adoption.h"

#include "model/column_fit.h"
#include "model/open_ends.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/names.h"
#include "pg/session.h"
#include "pg/spi.h"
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

// An UPDATE that writes a column as the flow does, in the rows that say the same in another way.
struct Respelling {
    const char *column;
    const char *value;
    const char *condition;
};

const char *constant(const char *text, pg::Type type)
{
    return text != nullptr ? (Sql() << Literal{text} << "::" << type).text() : "NULL";
}

Respelling of_open_ends(const Flow &flow)
{
    const pg::Column end = pg::required_column(flow.target(), flow.options.valid_to_column);
    const char *open_end = flow.options.open_end;
    if (end.not_null && open_end == nullptr)
        fail(ERRCODE_NOT_NULL_VIOLATION, psprintf("cannot adopt %s: column \"%s\" is NOT NULL", flow.name(), end.name),
             "Say what its open versions have there, as in open_end => '9999-12-31'.");

    const Ident to{end.name};
    const char *value = constant(open_end, end.type);
    Sql condition;
    if (open_end != nullptr)
        condition << to << " IS NULL OR " << to << pg::Operator{end.type.oid, BTGreaterStrategyNumber} << value;
    else
        condition << "false";
    if (const std::optional<Datum> start = start_of_open_ends(end.type.oid))
        condition << " OR " << to << " >= " << constant(pg::to_text(*start, end.type.oid), end.type) << " AND " << to
                  << " IS DISTINCT FROM " << value;
    return {end.name, value, condition.text()};
}

// A flag that contradicts its period stays, and is refused: either of the two may be the wrong one.
Respelling of_flags(const Flow &flow, bool is_new)
{
    const FlowOptions &options = flow.options;
    const pg::Column flag = pg::required_column(flow.target(), options.is_current_column);
    const pg::Type instant = pg::required_column(flow.target(), options.valid_to_column).type;
    const Ident name{flag.name};
    const Ident to{options.valid_to_column};

    Sql is_open;
    is_open << "(" << to << " IS NULL";
    if (options.open_end != nullptr)
        is_open << " OR " << to << pg::Operator{instant.oid, BTEqualStrategyNumber}
                << constant(options.open_end, instant);
    is_open << ")";
    Sql right;
    right << "(CASE WHEN " << is_open.text() << " THEN " << Literal{flag_text(options, true)} << " ELSE "
          << Literal{flag_text(options, false)} << " END)";

    Sql condition;
    if (is_new)
        condition << "NOT " << is_open.text();
    else
        condition << name << " IS NULL";
    if (!is_new && flag.type.oid != BOOLOID)
        condition << " OR " << name << "::text <> " << right.text() << " AND lower(btrim(" << name
                  << "::text)) = lower(" << right.text() << ")";
    return {flag.name, (right << "::" << pg::plain_type(flag.type.oid)).text(), condition.text()};
}

void require_flags_to_be_truth_values(const Flow &flow)
{
    const pg::Column flag = pg::required_column(flow.target(), flow.options.is_current_column);
    if (flag.type.oid == BOOLOID)
        return;
    const Ident name{flag.name};
    const Vec<const char *> others =
        pg::query_texts(Sql() << "SELECT " << name << "::text FROM " << Table{flow.target()} << " WHERE lower(btrim("
                              << name << "::text)) NOT IN ('true', 'false') LIMIT 1",
                        {});
    if (!others.empty())
        fail(ERRCODE_DATA_EXCEPTION,
             psprintf("cannot adopt %s: column \"%s\" has the value '%.200s'", flow.name(), flag.name, others[0]),
             "Name its two values, the current one first, as in flag_values => 'Y,N'.");
}

void respell(const Flow &flow, Span<Respelling> respellings)
{
    // One scan shows that a clean table needs none of them.
    Sql any;
    any << "SELECT 1 FROM " << Table{flow.target()} << " WHERE false";
    for (const Respelling &respelling : respellings)
        any << " OR " << respelling.condition;
    bool is_clean = true;
    pg::with_latest_snapshot([&](Snapshot) { is_clean = !pg::query_value(any << " LIMIT 1"); });

    for (const auto &[column, value, condition] : is_clean ? Span<Respelling>() : respellings) {
        const int64 count = pg::execute(Sql() << "UPDATE " << Table{flow.target()} << " SET " << Ident{column} << " = "
                                              << value << " WHERE " << condition);
        const char *open_end = flow.options.open_end;
        if (count > 0 && same_text(column, flow.options.valid_to_column))
            ereport(open_end != nullptr ? NOTICE : WARNING,
                    errmsg("set \"%s\" to %s in " INT64_FORMAT " open %s of %s", column,
                           open_end != nullptr ? open_end : "NULL", count, count == 1 ? "version" : "versions",
                           flow.name()),
                    errhint("A flow has one open end: NULL, or the value of open_end."));
    }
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

    if (had_flag && options.flag_true == nullptr)
        require_flags_to_be_truth_values(flow);

    Vec<Respelling> respellings;
    if (flow.keeps_history())
        respellings.push(of_open_ends(flow));
    if (options.is_current_column != nullptr)
        respellings.push(of_flags(flow, !had_flag));
    if (marks && marks->type.oid == BOOLOID)
        respellings.push({marks->name, "false", psprintf("%s IS NULL", quote_identifier(marks->name))});
    respell(flow, respellings);
    if (options.surrogate_key != nullptr)
        number_rows(flow);
}

} // namespace cdc::target
