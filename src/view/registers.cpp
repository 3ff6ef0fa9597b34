#include "view/registers.h"

#include "pg/session.h"

namespace cdc::view {
namespace {

void simplify_conditions(Group &group)
{
    group.conditions =
        make_ands_implicit(canonicalize_qual(expression_planner(make_ands_explicit(group.conditions)), false));
    for (Group *optional : group.optional)
        simplify_conditions(*optional);
}

} // namespace

void simplify(Branch &branch)
{
    simplify_conditions(branch.top);
    for (Node *&output : branch.outputs)
        output = pg::as_node(expression_planner(pg::as_expr(output)));
}

Registers::Registers(const Branch &branch)
    : branch_(branch), slot_(pg::make_slot(pg::make_descriptor(pg::types_of(branch.registers))))
{
    pg::begin_row(slot_);
    expressions_->ecxt_scantuple = ExecStoreVirtualTuple(slot_);
}

void Registers::clear(Items items) const
{
    for (int i = 0; i < branch_.registers.size(); i++)
        slot_->tts_isnull[i] = slot_->tts_isnull[i] || (items & only(branch_.registers[i].item)) != 0;
}

Formula Registers::compile(Node *expression) const
{
    // What leaks nothing about its arguments raises no error for any of them.
    Formula formula{nullptr, branch_.items_in(expression),
                    contain_leaked_vars(expression) || contain_mutable_functions(expression)};
    in_context(context_, [&] { formula.state = ExecInitExpr(pg::as_expr(expression), nullptr); });
    return formula;
}

NullableDatum Registers::compute(const Formula &formula) const
{
    NullableDatum result{0, true};
    expressions_->ecxt_per_tuple_memory = CurrentMemoryContext;
    result.value = ExecEvalExpr(formula.state, expressions_, &result.isnull);
    return result;
}

const char *Registers::try_to_compute(const Formula &formula, NullableDatum &result) const
{
    result = {0, true};
    const auto run = [&] { result = compute(formula); };
    if (formula.can_fail)
        return pg::catching_bad_data(run);
    run();
    return nullptr;
}

} // namespace cdc::view
