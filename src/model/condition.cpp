#include "model/condition.h"

#include "pg/error.h"
#include "pg/session.h"
#include "pg/sql.h"

namespace cdc {
namespace {

// Far more than a condition needs, and little enough to parse at once.
constexpr size_t longest_condition = 64 * 1024;
constexpr const char *condition_hint = "Give one boolean expression on the source's columns, such as op = 'D'.";

Node *parse_one_expression(const char *text)
{
    const List *statements = raw_parser(text, RAW_PARSE_PLPGSQL_EXPR);
    const auto *select = castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
    if (list_length(select->targetList) == 1) {
        // Anything beside the expression, such as a FROM clause or an alias, makes the two differ.
        SelectStmt *bare = makeNode(SelectStmt);
        bare->targetList = select->targetList;
        bare->limitOption = select->limitOption;
        const ResTarget *only = linitial_node(ResTarget, select->targetList);
        if (equal(bare, select) && only->name == nullptr)
            return only->val;
    }
    fail(ERRCODE_SYNTAX_ERROR, "it is not a single expression", condition_hint);
}

// The parser copies the operands of BETWEEN and IN, so nesting them makes a short text an enormous tree.
struct Growth {
    double copies = 1;
    double nodes = 0;
};

bool grows_too_large(Node *node, void *context)
{
    constexpr double most_nodes = 200000;
    if (node == nullptr)
        return false;
    auto &growth = *static_cast<Growth *>(context);
    growth.nodes += growth.copies;
    if (growth.nodes > most_nodes)
        return true;
    if (!IsA(node, A_Expr))
        return raw_expression_tree_walker(node, pg::for_walker(grows_too_large), context);

    const A_Expr *operation = castNode(A_Expr, node);
    const bool between = operation->kind >= AEXPR_BETWEEN;
    const double left_copies = between                       ? 4
                               : operation->kind == AEXPR_IN ? list_length(castNode(List, operation->rexpr))
                                                             : 1;
    const auto walk = [&](Node *operand, double factor) {
        const double outer = std::exchange(growth.copies, growth.copies * factor);
        const bool too_large = grows_too_large(operand, context);
        growth.copies = outer;
        return too_large;
    };
    check_stack_depth();
    return walk(operation->lexpr, left_copies) || walk(operation->rexpr, between ? 2 : 1);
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

    Param *parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = number_of(column->id);
    parameter->paramtype = column->type.oid;
    parameter->paramtypmod = column->type.typmod;
    parameter->paramcollid = column->type.collation;
    parameter->location = reference->location;
    return reinterpret_cast<Node *>(parameter);
}

struct Binding {
    const Offer &offer;
    Vec<const Offered *> inputs;
};

Node *parameter_as_input(ParseState *parse, ParamRef *reference)
{
    auto &binding = *static_cast<Binding *>(parse->p_ref_hook_state);
    const Offered *column = binding.offer.find(ColumnId{reference->number});
    if (column == nullptr || column->state != ColumnState::Live)
        return nullptr;
    if (!binding.inputs.contains(column))
        binding.inputs.push(column);
    const auto index = binding.inputs.index_of(column);
    return reinterpret_cast<Node *>(makeVar(1, static_cast<AttrNumber>(index + 1), column->type.oid,
                                            column->type.typmod, column->type.collation, 0));
}

} // namespace

Node *analyze_condition(const char *text, ParseState *parse)
{
    parse->p_sourcetext = text;
    Node *raw = parse_one_expression(text);
    if (Growth growth; grows_too_large(raw, &growth))
        fail(ERRCODE_STATEMENT_TOO_COMPLEX, "it is too complex", "Move the logic into a function.");
    Node *expression = transformExpr(parse, raw, EXPR_KIND_OTHER);
    if (parse->p_hasSubLinks || parse->p_hasAggs || parse->p_hasWindowFuncs)
        fail(ERRCODE_FEATURE_NOT_SUPPORTED, "a condition cannot have a subquery, an aggregate or a window function",
             condition_hint);
    expression = coerce_to_boolean(parse, expression, "a condition");
    assign_expr_collations(parse, expression);
    return expression;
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
    pg::reading_argument(argument, condition_hint, [&] {
        pg::as_role(owner, [&] {
            pg::set_locally("search_path", pg::name_list(schemas));
            Naming naming{flow, offer};
            ParseState *parse = make_parsestate(nullptr);
            parse->p_pre_columnref_hook = column_as_parameter;
            parse->p_ref_hook_state = &naming;
            Node *expression = analyze_condition(text, parse);
            pg::as_owner(owner, flow.options.time_zone,
                         [&] { stored = deparse_expression(expression, NIL, false, false); });
        });
    });
    pg::as_owner(owner, flow.options.time_zone,
                 [&] { const Condition usable(stored, argument, offer, [](ColumnId) { return 0; }); });
    return stored;
}

Condition::Condition(const char *stored, const char *argument, const Offer &offer, Callback<int(ColumnId)> position_of)
{
    if (stored == nullptr)
        return;

    Binding binding{offer, {}};
    pg::reading_argument(argument, "Give the condition again with cdc_scd.alter_flow().", [&] {
        ParseState *parse = make_parsestate(nullptr);
        parse->p_paramref_hook = parameter_as_input;
        parse->p_ref_hook_state = &binding;
        state_ = ExecInitExpr(expression_planner(reinterpret_cast<Expr *>(analyze_condition(stored, parse))), nullptr);
    });

    Vec<pg::Type> types;
    for (const Offered *column : binding.inputs) {
        types.push(column->type);
        positions_.push(position_of(column->id));
    }
    inputs_ = pg::make_slot(pg::make_descriptor(types));
    context_ = CreateStandaloneExprContext();
    context_->ecxt_scantuple = inputs_;
}

bool Condition::holds(TupleTableSlot *row) const
{
    if (state_ == nullptr)
        return false;
    ExecClearTuple(inputs_);
    for (int i = 0; i < positions_.size(); i++)
        pg::set_value(inputs_, i, row->tts_values[positions_[i]], row->tts_isnull[positions_[i]]);
    ExecStoreVirtualTuple(inputs_);

    bool null = false;
    const bool result = DatumGetBool(ExecEvalExprSwitchContext(state_, context_, &null));
    ResetExprContext(context_);
    return result && !null;
}

} // namespace cdc
