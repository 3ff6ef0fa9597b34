#include "target/unknown_member.h"

#include "model/layout.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace cdc::target {
namespace {

using pg::Ident;
using pg::Literal;
using pg::Sql;
using pg::Table;

const char *has_its_number(const Flow &flow)
{
    return (Sql() << Ident{flow.options.surrogate_key} << " = " << unknown_member_key).text();
}

const char *has_its_key(const Flow &flow)
{
    Sql sql;
    pg::Separator both(" AND ");
    for (const FlowColumn *key : flow.in_role(&FlowColumn::key_position))
        sql << both() << Ident{key->target_name} << pg::Operator{key->type, BTEqualStrategyNumber}
            << Literal{key->unknown_value} << "::" << pg::plain_type(key->type);
    return sql.text();
}

bool has_row_where(const Flow &flow, const Sql &condition)
{
    return !pg::query_texts(
                Sql() << "SELECT '' FROM " << Table{flow.target()} << " WHERE " << condition.text() << " LIMIT 1", {})
                .empty();
}

void require_no_rival(const Flow &flow)
{
    const char *number = quote_identifier(flow.options.surrogate_key);
    if (has_row_where(flow, Sql() << has_its_key(flow) << " AND " << all_but_unknown_member(flow.options)))
        fail(ERRCODE_UNIQUE_VIOLATION,
             psprintf("a row of %s has the keys of unknown_member, but its %s is not -1", flow.name(), number),
             psprintf("If it is the unknown member, set its %s to -1. Otherwise give unknown_member other keys.",
                      number));
    if (has_row_where(flow, Sql() << has_its_number(flow) << " AND (" << has_its_key(flow) << ") IS NOT TRUE"))
        fail(ERRCODE_UNIQUE_VIOLATION,
             psprintf("the row of %s whose %s is -1 does not have the keys of unknown_member", flow.name(), number),
             "Give unknown_member that row's keys, or the row another number.");
}

// Null leaves the column its default.
const char *text_for(const Layout &layout, const TargetColumn &column)
{
    const FlowOptions &options = layout.flow.options;
    const auto name = column.role->name;
    if (column.role == &held_role)
        return layout.held[column.held]->live() ? layout.held[column.held]->unknown_value : nullptr;
    if (name == &FlowOptions::surrogate_key)
        return psprintf(INT64_FORMAT, unknown_member_key);
    if (name == &FlowOptions::valid_from_column)
        return unknown_member_start(options, layout.instant_type());
    if (name == &FlowOptions::valid_to_column)
        return options.open_end;
    if (name == &FlowOptions::is_current_column)
        return flag_text(options, true);
    if (name == &FlowOptions::is_deleted_column)
        return "false";
    return name == &FlowOptions::batch_id_column && pg::required_column(options.target, column.name).not_null ? "0"
                                                                                                              : nullptr;
}

} // namespace

const char *unknown_member_start(const FlowOptions &options, pg::Type instant)
{
    if (options.unknown_from != nullptr || options.first_valid_from != nullptr)
        return options.unknown_from != nullptr ? options.unknown_from : options.first_valid_from;
    if (const int64 least = pg::least_integer(instant.oid); least != 0)
        return psprintf(INT64_FORMAT, least);
    const bool has_infinity = OidIsValid(pg::distance_type(instant.oid)) &&
                              pg::catching_bad_data([&] { pg::from_text("-infinity", instant); }) == nullptr;
    return has_infinity ? "-infinity" : nullptr;
}

bool lacks_unknown_member(const Flow &flow)
{
    return flow.options.has_unknown_member && !has_row_where(flow, Sql() << has_its_key(flow));
}

void provide_unknown_member(const Flow &flow, const Offer &offer)
{
    if (!flow.options.has_unknown_member)
        return;
    require_no_rival(flow);
    if (!lacks_unknown_member(flow))
        return;
    const Layout layout(flow, offer);
    Vec<const char *> names;
    Sql values;
    pg::Separator comma;
    for (const TargetColumn &column : layout.shape.present()) {
        if (const char *text = text_for(layout, column)) {
            names.push(column.name);
            values << comma() << Literal{text};
        }
    }
    pg::execute(Sql() << "INSERT INTO " << Table{flow.target()} << " (" << pg::name_list(names)
                      << ") OVERRIDING SYSTEM VALUE VALUES (" << values.text() << ")");
}

void restate_unknown_member(Flow &flow)
{
    for (FlowColumn *column : flow.options.has_unknown_member ? flow.held_columns() : Vec<FlowColumn *>{}) {
        if (!column->live() || column->key_position || column->unknown_value == nullptr)
            continue;
        const pg::Type type = pg::required_column(flow.target(), column->target_name).type;
        const char *text = column->unknown_value;
        column->unknown_value = nullptr;
        if (pg::catching_bad_data([&] { column->unknown_value = pg::to_text(pg::from_text(text, type), type.oid); }) !=
            nullptr)
            continue;
        const Ident name{column->target_name};
        const Literal value{column->unknown_value};
        pg::execute(Sql() << "UPDATE " << Table{flow.target()} << " SET " << name << " = " << value << " WHERE "
                          << has_its_key(flow) << " AND " << name << "::text IS DISTINCT FROM " << value << "::" << type
                          << "::text");
    }
}

} // namespace cdc::target
