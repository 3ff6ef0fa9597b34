#include "view/join.h"

namespace cdc::view {

Join::Join(Tables &tables, const Group &group, const List *more_conditions, Items known, std::optional<int> first)
    : tables_(tables), branch_(tables.branch()), registers_(tables.registers()), known_(known)
{
    plan(group, list_concat_copy(more_conditions, group.conditions), first);
}

Items Join::needs_of(const Group &group) const
{
    Items needs = branch_.items_in(pg::as_node(group.conditions));
    for (const Group *optional : group.optional)
        needs |= needs_of(*optional);
    return needs & ~group.members;
}

// Returns the conditions that must wait.
List *Join::plan_tests(const List *conditions)
{
    List *waiting = NIL;
    for (Node *condition : pg::nodes_of(conditions)) {
        if ((branch_.items_in(condition) & ~known_) != 0)
            waiting = lappend(waiting, condition);
        else
            steps_.push({Step::Test, nullptr, Vec<Formula>{registers_.compile(condition)}});
    }
    return waiting;
}

void Join::plan_look(const Lookup &lookup)
{
    Vec<Formula> values;
    Vec<Formula> own_sides;
    for (const Probe &probe : lookup.probes) {
        values.push(registers_.compile(probe.value));
        if (const Formula own = registers_.compile(probe.own); probe.varies && own.can_fail)
            own_sides.push(own);
    }
    steps_.push({Step::Look, &tables_.access(lookup), values, make_array<NullableDatum>(values.size())}).own_sides =
        own_sides;
    known_ |= only(lookup.item);
}

void Join::plan_optional(const Group &group)
{
    const int enter = steps_.size();
    steps_.push({Step::Enter, nullptr, {}, nullptr, &group, branch_.registers_of(group.flag)[0]});
    known_ |= only(group.flag);
    plan(group, group.conditions, std::nullopt);
    steps_[enter].partner = steps_.size();
    steps_.push({Step::Leave}).partner = enter;
}

void Join::plan(const Group &group, const List *conditions, std::optional<int> first)
{
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        conditions = plan_tests(conditions);

        std::optional<Lookup> best;
        Rank best_rank = Rank::Scanned;
        for (const int item : branch_.table_items()) {
            if ((group.tables & ~known_ & only(item)) == 0 || item != first.value_or(item))
                continue;
            const Lookup lookup = lookup_for(branch_, item, conditions, known_);
            if (const Rank rank = tables_.access(lookup).rank(); !best || rank < best_rank) {
                best = lookup;
                best_rank = rank;
            }
        }

        // An optional group goes early only if a table may need it to be looked up by.
        Group *const *ready = group.optional.find([&](const Group *optional) {
            return (only(optional->flag) & known_) == 0 && (needs_of(*optional) & ~known_) == 0;
        });
        if (best && (std::exchange(first, std::nullopt) || best_rank <= Rank::Hashed || ready == nullptr))
            plan_look(*best);
        else if (ready != nullptr)
            plan_optional(**ready);
        else
            break;
    }
    if (conditions != NIL || (group.members & ~known_) != 0)
        elog(ERROR, "found no order for the joins of a view");
}

Vec<int> Join::order() const
{
    Vec<int> items;
    for (const Step &step : steps_) {
        if (step.kind == Step::Look)
            items.push(step.access->lookup().item);
    }
    return items;
}

void Join::advise(Vec<const char *> &statements) const
{
    for (const Step &step : steps_) {
        if (step.kind != Step::Look || step.access->rank() <= Rank::Indexed || step.access->rank() == Rank::Ranged)
            continue;
        const char *statement = index_statement(branch_, step.access->lookup());
        if (statement != nullptr)
            add_name_once(statements, statement);
    }
}

void Join::run(Version version, Callback<void(const Fault &)> visit)
{
    version_ = version;
    visit_ = &visit;
    take(0, {});
    visit_ = nullptr;
}

void Join::look(int number, Fault fault)
{
    const Step &step = steps_[number];
    bool is_unknown = false;
    for (int i = 0; i < step.formulas.size(); i++) {
        const char *message = (step.formulas[i].needs & fault.unknown) != 0
                                  ? fault.message
                                  : registers_.try_to_compute(step.formulas[i], step.values[i]);
        is_unknown = is_unknown || message != nullptr;
        fault.message = fault.message != nullptr ? fault.message : message;
    }
    if (!is_unknown) {
        step.access->for_each(step.values, version_, [&] {
            // No index or hash would find such a row, so a scan must not either. Strays reports it.
            NullableDatum unused;
            if (!step.own_sides.find(
                    [&](const Formula &own) { return registers_.try_to_compute(own, unused) != nullptr; }))
                take(number + 1, fault);
        });
        return;
    }
    fault.unknown |= only(step.access->lookup().item);
    registers_.clear(fault.unknown);
    take(number + 1, fault);
}

void Join::take(int number, Fault fault)
{
    for (; number < steps_.size(); number++) {
        Step &step = steps_[number];
        if (step.kind == Step::Look) {
            check_stack_depth();
            look(number, fault);
            return;
        }
        if (step.kind == Step::Leave) {
            steps_[step.partner].is_matched = true;
        } else if (step.kind == Step::Enter) {
            step.is_matched = false;
            registers_.set(step.flag_register, {BoolGetDatum(true), false});
            take(number + 1, fault);
            if (step.is_matched)
                return;
            registers_.clear(step.group->members);
            number = step.partner;
        } else if ((step.formulas[0].needs & fault.unknown) == 0) {
            // A later condition may still rule the row out, whichever the view wrote first.
            NullableDatum holds;
            if (const char *message = registers_.try_to_compute(step.formulas[0], holds))
                fault.message = fault.message != nullptr ? fault.message : message;
            else if (holds.isnull || !DatumGetBool(holds.value))
                return;
        }
    }
    (*visit_)(fault);
}

} // namespace cdc::view
