#include "target/follow.h"

#include "catalog/store.h"
#include "model/column_fit.h"
#include "pg/conversion.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"
#include "scd/ports.h"
#include "target/convert.h"
#include "target/copies.h"
#include "target/erased.h"
#include "target/essentials.h"
#include "target/ledger.h"
#include "target/renames.h"
#include "target/roles.h"
#include "target/unknown_member.h"

namespace cdc::target {
namespace {

bool must_convert(const Flow &flow, const FlowColumn &column, const Offered &offered)
{
    return OidIsValid(offered.type.oid) && !route_to(flow, column, offered.type).empty();
}

// The user may drop what is left of a column that the source has lost.
bool was_given_up(const Flow &flow, const FlowColumn &column)
{
    return !column.live() && column.held() && !pg::find_column(flow.target(), column.target_name);
}

bool lacks_previous(const Flow &flow, const FlowColumn &column)
{
    return flow.keeps_previous() && column.tracked && column.held() && column.previous_name == nullptr;
}

Vec<FlowColumn *> unstaged_columns(const Flow &flow)
{
    Vec<FlowColumn *> found;
    for (FlowColumn *column : pg::exists(flow.options.staging) ? flow.read_columns() : Vec<FlowColumn *>{}) {
        if (column->staging_name == nullptr)
            found.push(column);
    }
    return found;
}

void add_to_ledger(const Flow &flow, const char *name, pg::Type type, const char *initial)
{
    pg::add_column(flow.options.ledger, name, type, initial);
    // The column has never changed, so it has no previous value.
    if (initial != nullptr && flow.keeps_previous())
        pg::execute(pg::Sql() << "UPDATE " << pg::Table{flow.options.ledger} << " SET " << pg::Ident{name}
                              << " = NULL WHERE kind = " << static_cast<int>(scd::MemoKind::Previous));
}

// A stream's events must go on adding up, so they get what the source's rows got, where that can be done.
void copy_values(Oid stream, const FlowColumn &from, const FlowColumn &to, pg::CastSettings settings)
{
    pg::attempt([&] {
        pg::with_cast_settings(settings, [&] {
            pg::execute(pg::Sql() << "UPDATE " << pg::Table{stream} << " SET " << pg::Ident{to.target_name} << " = "
                                  << pg::converted_sql(quote_identifier(from.target_name), from.type, {to.type}));
        });
    });
}

// To them, the column is still there.
void warn_of_readers(const Flow &flow, const FlowColumn &dropped)
{
    const auto is_read = [](const Capture &capture) { return !catalog::flows_reading(capture.id).empty(); };
    if (catalog::select<Capture>("by_source", flow.target()).find(is_read) != nullptr ||
        catalog::find<FlowOptions>("by_source", flow.target()))
        warn(psprintf("column \"%s\" of %s gets no more values, and flows that read it will take its NULLs for changes",
                      dropped.target_name, flow.name()),
             "Drop the column from that table, so that they retire it too.");
}

class Follower {
public:
    Follower(Flow &flow, const Offer &offer) : flow_(flow), offer_(offer), roles_(assign_roles(flow, offer)) {}

    void choose(const Choice &choice);
    void follow();

private:
    // A column that begins anew.
    struct Restart {
        ColumnId id;
        FlowColumn old;
        pg::CastSettings settings;
    };

    void leave_out(FlowColumn &column);
    void change_state(FlowColumn &column, const Offered &offered);
    void convert_all();
    void give_up_values(FlowColumn &column, const Hop &hop);
    bool take_back(FlowColumn &column) const;
    void hold(FlowColumn &column) const;
    void add_column(Oid table, const char *prefix, const char *name, const FlowColumn &column,
                    const char *initial) const;
    const char *provide(Oid table, const char *prefix, const FlowColumn &column, const char *initial) const;

    Flow &flow_;
    const Offer &offer_;
    NewRoles roles_;
    Span<ColumnId> chosen_;
    Vec<ColumnId> just_retired_;
    Vec<FlowColumn> aside_;
    Vec<Restart> restarts_;
};

void Follower::choose(const Choice &choice)
{
    for (const ColumnId id : choice.to_release) {
        FlowColumn &column = *flow_.column(id);
        aside_.push(leave_behind(flow_, column, aside_));
        column.tracked = column.overwrites = false;
    }
    chosen_ = choice.to_hold;
    for (const ColumnId id : chosen_) {
        roles_.to_hold.push(id);
        plan_filling(flow_, *flow_.column(id));
    }
}

void Follower::leave_out(FlowColumn &column)
{
    following(flow_, column, [&] { aside_.push(set_aside(flow_, column, aside_)); });
    warn(psprintf("flow %s no longer holds column \"%s\", as it replaces one that was left out", flow_.name(),
                  column.followed_name),
         psprintf("The values that it had remain in column \"%s\". Drop that to be rid of them, and its like in the "
                  "change table and flows of this target, if it has any.",
                  aside_.back().target_name));
}

void Follower::change_state(FlowColumn &column, const Offered &offered)
{
    column.state = offered.state;
    pass_on_names(flow_, column, offered);
    if (offered.state == ColumnState::Retired)
        just_retired_.push(column.id);
    if (offered.state == ColumnState::Dropped && column.held())
        warn_of_readers(flow_, column);
    log_step(flow_, column.live() ? "took the successor of" : keyword(column.state), column);
}

void Follower::convert_all()
{
    Vec<Route> routes;
    for (FlowColumn &column : flow_.columns) {
        const Offered &offered = *offer_.find(column.id);
        const auto is_in_use = [](const Holder &holder) {
            return !pg::is_unhindered({holder.table, holder.column.name, pg::plain_type(TEXTOID)});
        };
        if (roles_.added.contains(column.id))
            continue;
        if (OidIsValid(offered.type.oid))
            routes.push({&column, route_to(flow_, column, offered.type)});
        else if (just_retired_.contains(column.id) && pg::is_user_defined(column.type) &&
                 holders_of(flow_, column).find(is_in_use) == nullptr)
            routes.push({&column, Vec<Hop>{{pg::plain_type(TEXTOID)}}});
    }
    convert_columns(flow_, offer_, routes, [&](FlowColumn &column, const Hop &hop) { give_up_values(column, hop); });
}

// The column begins anew, and current rows get their values from the source.
void Follower::give_up_values(FlowColumn &column, const Hop &hop)
{
    if (column.held()) {
        roles_.to_hold.push(column.id);
        plan_restart(flow_, *offer_.kind, column);
    }
    column.followed_name = column.source_name;
    following(flow_, column, [&] { aside_.push(set_aside(flow_, column, aside_)); });
    restarts_.push({column.id, aside_.back(), hop.settings});
    log_step(flow_, "retired", column);
}

// Flows that read the table know a successor by its taking the retired column's name, which it may have lost since.
void Follower::add_column(Oid table, const char *prefix, const char *name, const FlowColumn &column,
                          const char *initial) const
{
    const ColumnId *retired = just_retired_.find([&](ColumnId id) { return flow_.column(id)->successor == column.id; });
    const char *first = retired != nullptr ? pg::prefixed_name(prefix, flow_.column(*retired)->source_name) : name;
    first = pg::find_column(table, first) ? name : first;
    pg::add_column(table, first, offer_.find(column.id)->type, initial);
    if (!same_text(first, name))
        pg::rename_column(table, first, name);
}

// Adds the column, unless the table's owner has done so already.
const char *Follower::provide(Oid table, const char *prefix, const FlowColumn &column, const char *initial) const
{
    const char *name = pg::prefixed_name(prefix, column.source_name);
    name = column.state == ColumnState::Retired ? pg::free_column_name(table, name)
                                                : usable_name(flow_, table, name, column.live());
    if (const std::optional<pg::Column> existing = pg::find_column(table, name))
        require_to_fit(table, *existing, offer_.find(column.id)->type);
    else
        add_column(table, prefix, name, column, initial);
    return name;
}

// Values that the flow left behind under the column's name are its own again if it was asked for, and otherwise retire.
bool Follower::take_back(FlowColumn &column) const
{
    FlowColumn *left = left_under_name_of(flow_, column);
    if (left == nullptr)
        return false;
    if (!column.held() && chosen_.contains(column.id) && type_of(*left) == type_of(column) &&
        same_text(left->collation_name, column.collation_name)) {
        hand_over_values(flow_, *left, column);
        left->tracked = false;
        return true;
    }
    retire_left_behind(flow_, *left);
    return false;
}

void Follower::hold(FlowColumn &column) const
{
    const Offered &offered = *offer_.find(column.id);
    if (!OidIsValid(offered.type.oid))
        return;
    const Restart *restart = restarts_.find([&](const Restart &other) { return other.id == column.id; });
    following(flow_, column, [&] {
        if (take_back(column))
            return;
        const bool shows_default =
            restart == nullptr && !chosen_.contains(column.id) && !offer_.has_placeholder(column);
        const char *initial = shows_default ? offer_.initial_value_of(offered) : nullptr;
        column.target_name = provide(flow_.target(), "", column, initial);
        if (OidIsValid(flow_.options.ledger))
            add_to_ledger(flow_, ledger_value_name(column), offered.type, initial);
        if (restart != nullptr && flow_.is_stream())
            copy_values(flow_.target(), restart->old, column, restart->settings);
    });
}

void Follower::follow()
{
    for (const ColumnId id : roles_.to_leave_out)
        leave_out(*flow_.column(id));
    for (FlowColumn &column : flow_.columns) {
        const Offered &offered = *offer_.find(column.id);
        column.source_name = offered.name;
        if (offered.state != column.state)
            change_state(column, offered);
        if (was_given_up(flow_, column)) {
            column.target_name = column.previous_name = column.staging_name = nullptr;
            column.has_no_role = !column.tracked;
        }
    }
    retire_columns(flow_, offer_, just_retired_);
    follow_renames(flow_);
    convert_all();
    for (FlowColumn &column : flow_.columns) {
        if (roles_.added.contains(column.id) && OidIsValid(column.type))
            log_step(flow_, "added", column);
        if (roles_.to_hold.contains(column.id))
            hold(column);
    }

    for (FlowColumn *column : unstaged_columns(flow_)) {
        following(flow_, *column, [&] { column->staging_name = provide(flow_.options.staging, "", *column, nullptr); });
    }
    for (FlowColumn &column : flow_.columns) {
        if (lacks_previous(flow_, column) && OidIsValid(offer_.find(column.id)->type.oid)) {
            following(flow_, column,
                      [&] { column.previous_name = provide(flow_.target(), "previous_", column, nullptr); });
        }
    }
    restate_unknown_member(flow_);
    follow_renames_among_erased(flow_);
    warn_of_namesakes(flow_, offer_);

    flow_.columns.append(aside_);
    for (FlowColumn &column : flow_.columns)
        column.followed_name = column.source_name;
    save_columns(flow_);
}

} // namespace

bool must_follow(const Flow &flow, const Offer &offer)
{
    if (offer.columns.size() != flow.columns.size() || !flow.retypings.empty() || !unstaged_columns(flow).empty() ||
        !has_essential_columns(flow, offer))
        return true;
    for (int i = 0; i < flow.columns.size(); i++) {
        const FlowColumn &column = flow.columns[i];
        const Offered &offered = offer.columns[i];
        if (offered.state != column.state || !same_text(offered.name, column.followed_name) ||
            offered.successor != column.successor || offered.replaced_at > column.takes_over_at ||
            must_convert(flow, column, offered) || was_given_up(flow, column) ||
            (lacks_previous(flow, column) && OidIsValid(offered.type.oid)))
            return true;
    }
    return false;
}

bool alters_tables(const Flow &flow, const Offer &offer)
{
    return offer.columns.find([&](const Offered &offered) {
        const FlowColumn *column = flow.column(offered.id);
        if (column == nullptr)
            return flow.options.all_columns;
        if (offered.successor != column->successor)
            return true;
        return (column->held() || column->is_essential()) &&
               ((offered.state == ColumnState::Retired && column->state != offered.state) ||
                !same_text(offered.name, column->followed_name) || must_convert(flow, *column, offered));
    }) != nullptr;
}

void follow_schema(Flow &flow, const Offer &offer)
{
    if (!must_follow(flow, offer))
        return;
    require_essential_columns(flow, offer);
    Follower(flow, offer).follow();
}

void change_held_columns(Flow &flow, const Offer &offer, const Choice &choice)
{
    require_essential_columns(flow, offer);
    Follower follower(flow, offer);
    follower.choose(choice);
    follower.follow();
}

} // namespace cdc::target
