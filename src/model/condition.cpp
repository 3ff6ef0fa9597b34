#include "model/condition.h"

#include "catalog/condition_text.h"
#include "catalog/store.h"
#include "model/condition_parser.h"
#include "pg/cast.h"
#include "pg/error.h"
#include "pg/expression.h"
#include "pg/session.h"
#include "pg/sql.h"

namespace cdc {
namespace {

// Far more than a condition needs, and little enough to parse at once.
constexpr size_t longest_condition = 64 * 1024;

Node *parameter_for(ColumnId id, pg::Type type)
{
    Param *parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = number_of(id);
    parameter->paramtype = type.oid;
    parameter->paramtypmod = type.typmod;
    parameter->paramcollid = type.collation;
    parameter->location = -1;
    return pg::as_node(parameter);
}

struct Naming {
    const Flow &flow;
    const Offer &offer;
};

Node *column_as_parameter(ParseState *parse, ColumnRef *reference)
{
    const auto &naming = *static_cast<Naming *>(parse->p_ref_hook_state);
    const Oid source = naming.flow.source();
    const auto *last = static_cast<Node *>(llast(reference->fields));
    const int parts = list_length(reference->fields);
    const bool of_source =
        parts == 1 || (parts == 2 && same_text(strVal(linitial(reference->fields)), get_rel_name(source)));
    const Offered *column =
        of_source && IsA(last, String) ? naming.offer.named(strVal(llast(reference->fields))) : nullptr;
    if (column == nullptr)
        fail(ERRCODE_UNDEFINED_COLUMN,
             psprintf("column \"%s\" does not exist, or is not captured", NameListToString(reference->fields)),
             condition_hint);

    return parameter_for(column->id, column->type);
}

} // namespace

Node *bind_condition(const char *stored, const Offer &offer)
{
    return bind_columns(stored, [&](ColumnId id) {
        const Offered *heir = offer.live_heir_of(id);
        return heir != nullptr ? parameter_for(id, heir->type) : nullptr;
    });
}

void require_conditions_to_fit(const Flow &flow, const Offer &offer)
{
    for (const catalog::StoredCondition condition : catalog::conditions_of(flow.options)) {
        const char *stored = condition.text;
        const ErrorData *error = pg::attempt([&] {
            pg::as_owner(pg::owner_of(flow.target()), flow.options.time_zone, [&] { bind_condition(stored, offer); });
        });
        if (error == nullptr)
            continue;
        pg::Sql columns;
        pg::Separator comma;
        for (const ColumnId id : catalog::columns_in_condition(stored)) {
            if (const Offered *heir = offer.live_heir_of(id))
                columns << comma() << "\"" << heir->name << "\"";
        }
        fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             psprintf("flow %s has stopped: its condition on %s no longer works: %s", flow.name(),
                      *columns.text() != '\0' ? columns.text() : "no column", error->message),
             "Give the flow a new condition with cdc_scd.alter_flow().");
    }
}

const FlowColumn &tested_column(const Flow &flow, ColumnId id)
{
    const FlowColumn *column = flow.heir_of(id);
    if (column == nullptr)
        catalog::fail_as_damaged(psprintf("flow %s", flow.name()), "its condition names no column");
    return *column;
}

const char *print_condition(Node *bound)
{
    return deparse_expression(bound, NIL, false, false);
}

const char *resolve_condition(const char *text, const char *argument, const Flow &flow, const Offer &offer)
{
    if (strlen(text) > longest_condition)
        fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, psprintf("%s is longer than %zu bytes", argument, longest_condition),
             "Move the logic into a function.");

    const Oid owner = OidIsValid(flow.target()) ? pg::owner_of(flow.target()) : GetUserId();
    // "$user" must go on meaning the caller.
    Vec<const char *> schemas;
    for (const Oid schema : oids_of(fetch_search_path(false)))
        schemas.push(get_namespace_name(schema));

    const char *stored = nullptr;
    bool is_volatile = false;
    pg::reading_argument(argument, condition_hint, [&] {
        pg::as_role(owner, [&] {
            pg::set_locally("search_path", pg::name_list(schemas));
            Naming naming{flow, offer};
            ParseState *parse = make_parsestate(nullptr);
            parse->p_pre_columnref_hook = column_as_parameter;
            parse->p_ref_hook_state = &naming;
            Node *expression = analyze_condition(text, parse);
            pg::as_owner(owner, flow.options.time_zone, [&] { stored = print_condition(expression); });
            is_volatile = contain_volatile_functions(expression);
        });
    });
    const auto number_of_column = [](ColumnId id) { return number_of(id); };
    pg::as_owner(owner, flow.options.time_zone,
                 [&] { const Condition usable(stored, argument, offer, number_of_column); });
    if (is_volatile)
        warn(psprintf("%s calls a volatile function, so its result may depend on when the flow is applied", argument),
             "If the function gives the same answer for the same row, declare it IMMUTABLE or STABLE.");
    return stored;
}

Condition::Condition(const char *stored, const char *argument, const Offer &offer, Callback<int(ColumnId)> position_of)
    : stored_(stored), argument_(argument), offer_(offer)
{
    if (stored == nullptr)
        return;
    for (const ColumnId id : catalog::columns_in_condition(stored)) {
        for (const Origin &origin : offer.origins_of(id))
            eras_.push({std::min(origin.through, PG_INT64_MAX - 1)});
    }
    std::sort(eras_.begin(), eras_.end(), [](const Era &a, const Era &b) { return a.through < b.through; });
    compile(eras_.push({PG_INT64_MAX}), position_of);
}

void Condition::compile(Era &era, Callback<int(ColumnId)> position_of) const
{
    Vec<pg::Type> types;
    Vec<int> positions;
    const auto input = [&](ColumnId id, bool in_type_of_heir) -> Node * {
        const Offered *heir = offer_.live_heir_of(id);
        if (heir == nullptr)
            return nullptr;
        const Origin *origin = offer_.origins_of(id).find(
            [&](const Origin &earlier) { return era.through != PG_INT64_MAX && earlier.through >= era.through; });
        const pg::Type type = origin != nullptr ? origin->type : heir->type;
        const int position = origin != nullptr ? origin->position : position_of(heir->id);
        if (!positions.contains(position)) {
            positions.push(position);
            types.push(type);
        }
        const auto number = static_cast<AttrNumber>(positions.index_of(position) + 1);
        Node *value = pg::as_node(makeVar(1, number, type.oid, type.typmod, type.collation, 0));
        return in_type_of_heir ? pg::cast_to(value, heir->type) : value;
    };

    pg::reading_argument(argument_, "Give the condition again with cdc_scd.alter_flow().", [&] {
        Node *bound = nullptr;
        const auto bind_to = [&](bool in_type_of_heir) {
            types.clear();
            positions.clear();
            bound = bind_columns(stored_, [&](ColumnId id) { return input(id, in_type_of_heir); });
        };
        if (era.through == PG_INT64_MAX)
            bind_to(false);
        else if (pg::attempt([&] { bind_to(false); }) != nullptr)
            bind_to(true);
        era.can_fail = contain_leaked_vars(bound);
        era.state = ExecInitExpr(expression_planner(pg::as_expr(bound)), nullptr);
    });
    era.positions = positions;
    era.context = CreateStandaloneExprContext();
    era.context->ecxt_scantuple = pg::make_slot(pg::make_descriptor(types));
}

bool Condition::holds(TupleTableSlot *row, Version version) const
{
    if (eras_.empty())
        return false;
    Era &era = *eras_.find([&](const Era &candidate) { return version <= candidate.through; });
    // Only changes have a version, and they lie as the offer says.
    if (era.state == nullptr)
        in_context(memory_, [&] { compile(era, [&](ColumnId id) { return offer_.find(id)->position; }); });

    TupleTableSlot *inputs = ExecClearTuple(era.context->ecxt_scantuple);
    for (int i = 0; i < era.positions.size(); i++)
        pg::set_value(inputs, i, row->tts_values[era.positions[i]], row->tts_isnull[era.positions[i]]);
    ExecStoreVirtualTuple(inputs);

    // An error may have left the last row's garbage.
    ResetExprContext(era.context);
    bool null = false;
    const bool result = DatumGetBool(ExecEvalExprSwitchContext(era.state, era.context, &null));
    return result && !null;
}

} // namespace cdc
