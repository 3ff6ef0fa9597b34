#include "model/shape.h"

#include "model/cells.h"

namespace cdc {
namespace {

using Need = Role::Need;
using Change = Role::Change;

template <Oid type>
Oid of_type(const FlowOptions &)
{
    return type;
}

constexpr auto instant_type = of_type<InvalidOid>;

Oid flag_type(const FlowOptions &options)
{
    return options.flag_true != nullptr ? TEXTOID : BOOLOID;
}

NullableDatum known(Datum value)
{
    return {value, false};
}

NullableDatum period_end(const Shape &, const Makings &makings, int)
{
    const std::optional<Datum> end = makings.row.to ? makings.row.to : makings.open_end;
    return {end.value_or(0), !end};
}

template <StampPart part>
NullableDatum from_stamp(const Shape &, const Makings &makings, int)
{
    return cell_of(makings.stamp, part);
}

// clang-format off
constexpr std::array dimension_roles{
    Role{nullptr, &FlowOptions::surrogate_key, Need::Request, of_type<INT8OID>, Change::Nothing,
         Role::NotNull | Role::Leading | Role::Assignable,
         [](const Shape &, const Makings &from, int) { return known(Int64GetDatum(from.surrogate_key)); }},
    Role{"valid_from", &FlowOptions::valid_from_column, Need::History, instant_type, Change::Period,
         Role::NotNull | Role::Probed,
         [](const Shape &, const Makings &from, int) { return known(from.row.from); }},
    Role{"valid_to", &FlowOptions::valid_to_column, Need::History, instant_type, Change::Period,
         Role::Probed,
         period_end},
    Role{"is_current", &FlowOptions::is_current_column, Need::History, flag_type, Change::Period,
         Role::NotNull | Role::Optional | Role::Assignable | Role::Probed,
         [](const Shape &shape, const Makings &from, int) { return known(shape.answer(!from.row.to)); }},
    Role{"is_deleted", &FlowOptions::is_deleted_column, Need::MarkedDeletes, of_type<BOOLOID>, Change::Values,
         Role::NotNull | Role::Probed,
         [](const Shape &, const Makings &from, int) { return known(BoolGetDatum(from.row.deleted)); }},
    Role{"_batch_id", &FlowOptions::batch_id_column, Need::Always, of_type<INT8OID>, Change::Values,
         Role::Optional | Role::Assignable,
         [](const Shape &, const Makings &from, int) { return known(Int64GetDatum(from.batch_id)); }},
    Role{"_changed_by", &FlowOptions::changed_by_column, Need::Context, of_type<JSONBOID>, Change::Values, Role::Probed,
         [](const Shape &, const Makings &from, int) { return cell_of(from.row.changed_by, 0); }},
    Role{"_closed_by", &FlowOptions::closed_by_column, Need::HistoryContext, of_type<JSONBOID>, Change::Period, Role::Probed,
         [](const Shape &, const Makings &from, int) { return cell_of(from.row.to ? from.row.closed_by : scd::Row{}, 0); }},
};

constexpr Role stream_role(const char *name, decltype(Role::type) type, decltype(Role::value) value)
{
    return {name, nullptr, Need::Always, type, Change::Nothing, Role::NotNull | Role::Leading, value};
}

constexpr std::array stream_roles{
    stream_role("_commit_version", of_type<INT8OID>, from_stamp<stamp_version>),
    stream_role("_commit_timestamp", of_type<TIMESTAMPTZOID>, from_stamp<stamp_time>),
    stream_role("_ordinal", of_type<INT8OID>, from_stamp<stamp_ordinal>),
    stream_role("_operation", of_type<TEXTOID>,
                [](const Shape &shape, const Makings &from, int) { return known(shape.answer(!from.row.deleted)); }),
    stream_role("_is_update", of_type<BOOLOID>, from_stamp<stamp_is_update>),
};
// clang-format on

constexpr bool dimensions_store_their_names()
{
    bool all = true;
    for (const Role &role : dimension_roles)
        all = all && role.name != nullptr;
    return all;
}
static_assert(dimensions_store_their_names(), "a flow's record must tell whether its target has the column");

const char *name_in(const FlowOptions &options, const Role &role)
{
    return role.name != nullptr ? options.*role.name : role.key;
}

std::array<Datum, 2> answers_of(const FlowOptions &options)
{
    if (options.is_stream())
        return {CStringGetTextDatum("delete"), CStringGetTextDatum("insert")};
    if (options.flag_true != nullptr)
        return {CStringGetTextDatum(options.flag_false), CStringGetTextDatum(options.flag_true)};
    return {BoolGetDatum(false), BoolGetDatum(true)};
}

} // namespace

// clang-format off
const Role held_role{nullptr, nullptr, Need::Always, nullptr, Change::Values, Role::Probed,
                     [](const Shape &, const Makings &from, int held) { return cell_of(from.row.values, held); }};
const Role previous_role{nullptr, nullptr, Need::Request, nullptr, Change::Values, Role::Probed,
                         [](const Shape &, const Makings &from, int held) { return cell_of(from.row.previous, held); }};
// clang-format on

bool Role::is_needed_by(const FlowOptions &options) const
{
    return need == Need::Always || (need == Need::History && options.scd_type == 2) ||
           (need == Need::MarkedDeletes && options.deletes == Deletes::Mark) ||
           (need == Need::Context && options.context) ||
           (need == Need::HistoryContext && options.context && options.scd_type == 2);
}

Vec<const Role *> added_roles(const FlowOptions &options)
{
    Vec<const Role *> roles;
    const auto add = [&](const auto &table) {
        for (const Role &role : table)
            roles.push(&role);
    };
    if (options.is_stream())
        add(stream_roles);
    else
        add(dimension_roles);
    return roles;
}

bool is_added_column(const FlowOptions &options, const char *name)
{
    return added_roles(options).find([&](const Role *role) { return same_text(name_in(options, *role), name); }) !=
           nullptr;
}

const char *flag_text(const FlowOptions &options, bool is_current)
{
    const char *given = is_current ? options.flag_true : options.flag_false;
    return given != nullptr ? given : is_current ? "true" : "false";
}

Shape::Shape(const Flow &flow, Span<pg::Type> types) : answers_(answers_of(flow.options))
{
    const Vec<FlowColumn *> held = flow.held_columns();
    Assert(types.size() > held.size());
    const auto add_roles = [&](bool leading) {
        for (const Role *role : added_roles(flow.options)) {
            if (role->is(Role::Leading) != leading)
                continue;
            const Oid type = role->type(flow.options);
            columns_.push({role, name_in(flow.options, *role),
                           OidIsValid(type) ? pg::plain_type(type) : types[held.size()], 0, role->is(Role::NotNull)});
        }
    };

    add_roles(true);
    for (int i = 0; i < held.size(); i++)
        columns_.push({&held_role, held[i]->target_name, types[i], i, held[i]->key_position.has_value()});
    for (int i = 0; flow.keeps_previous() && i < held.size(); i++)
        columns_.push({&previous_role, held[i]->previous_name, types[i], i, false});
    add_roles(false);
}

Vec<TargetColumn> Shape::present() const
{
    Vec<TargetColumn> named;
    for (const TargetColumn &column : columns_) {
        if (column.name != nullptr)
            named.push(column);
    }
    return named;
}

int Shape::position_of(const Role &role) const
{
    const int position = columns_.index_if([&](const TargetColumn &column) { return column.role == &role; });
    Assert(position < columns_.size());
    return position;
}

int Shape::position_of(const char *FlowOptions::*name) const
{
    const int position = columns_.index_if([&](const TargetColumn &column) { return column.role->name == name; });
    Assert(position < columns_.size());
    return position;
}

} // namespace cdc
