#include "target/roles.h"

#include "pg/error.h"

namespace cdc::target {
namespace {

// Has current rows get the column's values when the flow reaches the version.
void plan_takeover(const Flow &flow, FlowColumn &column, Version version, EarlierRole earlier_role)
{
    // Neither has current rows.
    if (!flow.progress.loaded || flow.is_stream())
        return;
    column.takes_over_at = std::max(version, column.takes_over_at.value_or(0));
    column.earlier_role = earlier_role;
}

// For a column whose values the target has not had.
EarlierRole role_while_unheld(const SourceKind &kind, const FlowColumn &column)
{
    // A feed's events in one batch may differ in nothing else.
    return column.tracked && !kind.is(SourceKind::InOrder) ? EarlierRole::New : EarlierRole::Unheld;
}

class Assignment {
public:
    Assignment(Flow &flow, const Offer &offer) : flow_(flow), offer_(offer) {}

    NewRoles assign();

private:
    void add(const Offered &offered);
    void pass_on(FlowColumn &old, const Offered &offered);
    EarlierRole earlier_role(const FlowColumn &heir, bool was_tracked) const;
    void set_wanted(const FlowColumn &column, bool wanted);
    void leave_out(FlowColumn &column, int depth);

    bool is_wanted(const FlowColumn &column) const
    {
        return column.held() ? !roles_.to_leave_out.contains(column.id) : roles_.to_hold.contains(column.id);
    }

    Flow &flow_;
    const Offer &offer_;
    NewRoles roles_;
};

void Assignment::set_wanted(const FlowColumn &column, bool wanted)
{
    Vec<ColumnId> &exceptions = column.held() ? roles_.to_leave_out : roles_.to_hold;
    if (wanted == is_wanted(column))
        return;
    if (wanted != column.held()) {
        exceptions.push(column.id);
    } else {
        exceptions[exceptions.index_of(column.id)] = exceptions.back();
        exceptions.pop();
    }
}

// Its own predecessors had the same values.
void Assignment::leave_out(FlowColumn &column, int depth)
{
    set_wanted(column, false);
    column.tracked = column.tracked && column.held();
    for (FlowColumn &other : flow_.columns) {
        if (other.successor == column.id && depth < flow_.columns.size())
            leave_out(other, depth + 1);
    }
}

void Assignment::add(const Offered &offered)
{
    FlowColumn &column = flow_.columns.push(new_flow_column(flow_, offered));
    column.successor.reset();
    roles_.added.push(column.id);
    const bool wanted =
        flow_.options.all_columns && OidIsValid(offered.type.oid) && !has_name(flow_.declined, offered.name);
    set_wanted(column, wanted);
    column.tracked = wanted && flow_.options.track_new_columns;
}

// A backfill is no change. A flow that has not yet seen it, or cannot see it as it polls, need make no version of it.
EarlierRole Assignment::earlier_role(const FlowColumn &heir, bool was_tracked) const
{
    const bool is_captured = offer_.kind->is(SourceKind::Captured);
    if (!heir.held() && !(was_tracked && is_captured))
        return role_while_unheld(*offer_.kind, heir);
    return !was_tracked ? EarlierRole::Untracked : heir.held() && is_captured ? EarlierRole::Tracked : EarlierRole::New;
}

void Assignment::pass_on(FlowColumn &old, const Offered &offered)
{
    old.successor = offered.successor;
    FlowColumn *heir = flow_.column(*offered.successor);
    // Release 0.1.0 kept no record of a successor that it had followed.
    const bool was_followed = old.state == ColumnState::Retired && !roles_.added.contains(old.id);
    if (heir == nullptr || was_followed || old.has_no_role || heir->is_essential())
        return;

    // The user may have dropped a tracked one from the target.
    const bool wanted = is_wanted(old) || old.tracked;
    const bool was_tracked = std::exchange(heir->tracked, old.tracked);
    if (!wanted) {
        leave_out(*heir, 0);
        return;
    }
    set_wanted(*heir, true);
    heir->ignores_nulls = old.ignores_nulls;
    heir->overwrites = old.overwrites;
    heir->unknown_value = old.unknown_value;
    if (offered.succeeded_at)
        plan_takeover(flow_, *heir, *offered.succeeded_at, earlier_role(*heir, was_tracked));
    else if (offer_.kind->is(SourceKind::OrderBy))
        plan_restart(flow_, *offer_.kind, *heir);
}

NewRoles Assignment::assign()
{
    Vec<const Offered *> succeeded;
    for (const Offered &offered : offer_.columns) {
        if (flow_.column(offered.id) == nullptr)
            add(offered);
        if (offered.successor && offered.successor != flow_.column(offered.id)->successor)
            succeeded.push(&offered);
    }
    // A successor may have been succeeded in turn.
    std::sort(succeeded.begin(), succeeded.end(), [](const Offered *a, const Offered *b) {
        return std::pair(a->succeeded_at.value_or(a->lost_after), a->id) <
               std::pair(b->succeeded_at.value_or(b->lost_after), b->id);
    });
    for (const Offered *offered : succeeded)
        pass_on(*flow_.column(offered->id), *offered);

    for (FlowColumn &column : flow_.columns) {
        // A changed view is compared with its target anyway.
        if (const std::optional<Version> replaced_at = offer_.find(column.id)->replaced_at;
            replaced_at && !flow_.options.reads_view)
            plan_takeover(flow_, column, *replaced_at, EarlierRole::Tracked);
    }
    return std::move(roles_);
}

} // namespace

NewRoles assign_roles(Flow &flow, const Offer &offer)
{
    return Assignment(flow, offer).assign();
}

void plan_restart(const Flow &flow, const SourceKind &kind, FlowColumn &column)
{
    // Polling cannot tell the old value's new form from a change, and a version too many loses nothing.
    const bool is_compared = column.tracked && !kind.is(SourceKind::Captured);
    plan_takeover(flow, column, flow.checkpoint().applied(),
                  is_compared ? EarlierRole::Tracked : role_while_unheld(kind, column));
}

void plan_filling(const Flow &flow, FlowColumn &column)
{
    plan_takeover(flow, column, flow.checkpoint().applied(), EarlierRole::Unheld);
}

void pass_on_names(const Flow &flow, FlowColumn &old, const Offered &offered)
{
    // An essential column that comes back has the name that it had, or one that its successor has taken since.
    if (offered.state == ColumnState::Live) {
        const bool is_back = same_text(old.followed_name, offered.name) || has_name(old.former_names, offered.name);
        old.former_names = is_back ? Vec<const char *>{} : Vec<const char *>{old.followed_name};
    }
    if (!offered.successor || flow.column(*offered.successor)->is_essential())
        return;
    // A retyped column keeps its former names. Those that a successor had before this one were only scaffolding.
    FlowColumn &heir = *flow.column(*offered.successor);
    if (!offered.succeeded_at)
        heir.former_names = old.former_names;
    else
        heir.former_names =
            has_name(heir.former_names, offered.name) ? Vec<const char *>{offered.name} : Vec<const char *>{};
}

void warn_of_namesakes(const Flow &flow, const Offer &offer)
{
    for (const FlowColumn *column : flow.held_columns()) {
        if (!column->live() || column->key_position)
            continue;
        for (const char *name : offer.former_names_of(flow, column->id)) {
            const Offered *namesake = offer.named(name);
            const FlowColumn *other = namesake != nullptr ? flow.column(namesake->id) : nullptr;
            const bool is_kept = other != nullptr && other->held() && (other->tracked || !column->tracked);
            if (!is_kept && pg::find_column(flow.source(), name))
                warn(
                    psprintf("flow %s keeps the history of column \"%s\", and not of the one that is now called \"%s\"",
                             flow.name(), column->source_name, name),
                    psprintf("If that replaces it, keep writing \"%s\" too until you drop it.", column->source_name));
        }
    }
}

} // namespace cdc::target
