#include "view/reach.h"

namespace cdc::view {
namespace {

bool is_in(capture::VersionRange range, Version version)
{
    return version > range.after && version <= range.through;
}

} // namespace

Reach::Reach(Tables &tables, const Anchor &anchor)
    : tables_(tables), branch_(tables.branch()), anchor_(anchor.item), links_(make_array<Link>(branch_.items.size()))
{
    choose_links();
}

// Those of the item's group that read only the two. NIL unless they tie the item to a real row of the parent.
List *Reach::link_conditions(int item, int parent) const
{
    const Group &group = *branch_.items[item].group;
    const bool may_be_null = !group.is_within(branch_.items[parent].group);
    List *conditions = NIL;
    bool ties = parent == anchor_;
    for (Node *condition : pg::nodes_of(group.conditions)) {
        const Items needs = branch_.items_in(condition);
        if ((needs & ~(only(item) | only(parent))) != 0)
            continue;
        conditions = lappend(conditions, condition);
        ties =
            ties || (needs == (only(item) | only(parent)) && !(may_be_null && contain_nonstrict_functions(condition)));
    }
    return ties ? lappend(conditions, makeBoolConst(true, false)) : NIL;
}

// A table's parent is one that the view looks up earlier, so that an expression which fails means the same in both
// directions. With no condition, a change reaches all the anchor's rows.
void Reach::choose_links()
{
    const Vec<int> order = Join(tables_, branch_.top, NIL, 0, anchor_).order();
    for (int i = 1; i < order.size(); i++) {
        std::optional<Rank> best;
        for (int earlier = 0; earlier < i; earlier++) {
            List *conditions = link_conditions(order[i], order[earlier]);
            if (conditions == NIL)
                continue;
            const Rank rank = tables_.access(lookup_for(branch_, order[earlier], conditions, only(order[i]))).rank();
            if (!best || rank < *best) {
                best = rank;
                links_[order[i]] = {order[earlier], conditions};
            }
        }
    }
}

Join &Reach::walk_from(int item)
{
    Group &path = *make<Group>();
    for (int step = item; step != anchor_; step = links_[step].parent) {
        path.tables |= only(links_[step].parent);
        path.conditions = list_concat(path.conditions, links_[step].conditions);
    }
    for (Node *condition : pg::nodes_of(branch_.top.conditions)) {
        if (branch_.items_in(condition) == only(anchor_) && !list_member_ptr(path.conditions, condition))
            path.conditions = lappend(path.conditions, condition);
    }
    return *make<Join>(tables_, path, NIL, only(item),
                       item != anchor_ ? std::optional(links_[item].parent) : std::nullopt);
}

void Reach::for_each_reached(capture::VersionRange range, Callback<void(Version)> visit)
{
    for (const int item : branch_.table_items()) {
        Past &past = tables_.past(item);
        if (past.empty())
            continue;
        Join &walk = walk_from(item);
        past.for_each_state([&](Lifetime lifetime) {
            for (const Version version : {lifetime.from, lifetime.to}) {
                if (is_in(range, version))
                    walk.run(version, [&](const Fault &fault) {
                        if ((fault.unknown & only(anchor_)) == 0)
                            visit(version);
                    });
            }
        });
    }
}

void Reach::advise(Vec<const char *> &statements)
{
    for (const int item : branch_.table_items())
        walk_from(item).advise(statements);
}

Group *Strays::group_for(int item) const
{
    const Branch &branch = tables_.branch();
    const Lookup lookup = lookup_for(branch, item, branch.items[item].group->conditions, ~only(item));
    List *tests = NIL;
    for (const Probe &probe : lookup.probes) {
        if (item == anchor_ || !probe.varies || !contain_leaked_vars(probe.own))
            continue;
        NullTest *test = makeNode(NullTest);
        test->arg = pg::as_expr(probe.own);
        test->nulltesttype = IS_NOT_NULL;
        tests = lappend(tests, test);
    }
    if (tests == NIL)
        return nullptr;
    auto *group = make<Group>();
    group->tables = only(item);
    group->conditions = list_concat(tests, lookup.filters);
    return group;
}

void Strays::report(int item, Fault fault, Callback<void(const Fault &)> visit) const
{
    if (fault.message == nullptr)
        return;
    fault.unknown = ~only(item);
    tables_.registers().clear(fault.unknown);
    visit(fault);
}

void Strays::for_each_new(capture::VersionRange range, Callback<void(const Fault &)> visit)
{
    for (const int item : tables_.branch().table_items()) {
        const Group *group = group_for(item);
        if (group == nullptr)
            continue;
        Join check(tables_, *group, NIL, only(item), std::nullopt);
        tables_.past(item).for_each_state([&](Lifetime lifetime) {
            if (is_in(range, lifetime.from))
                check.run(lifetime.from, [&](const Fault &fault) { report(item, fault, visit); });
        });
    }
}

void Strays::for_each_at(Version version, Callback<void(const Fault &)> visit)
{
    for (const int item : tables_.branch().table_items()) {
        if (const Group *group = group_for(item))
            Join(tables_, *group, NIL, 0, item).run(version, [&](const Fault &fault) { report(item, fault, visit); });
    }
}

} // namespace cdc::view
