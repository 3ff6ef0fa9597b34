#include "target/follow.h"

#include "capture/mirror.h"
#include "capture/track.h"
#include "catalog/condition_text.h"
#include "catalog/polled_columns.h"
#include "catalog/store.h"
#include "model/column_fit.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/value_text.h"
#include "scd/ports.h"
#include "target/as_of.h"
#include "target/ledger.h"

namespace cdc::target {
namespace {

// A column that is named after the source's, in one of the flow's tables.
struct Copy {
    Oid table;
    const char **name;
    const char *prefix;
};

Vec<Copy> copies_of(const Flow &flow, FlowColumn &column)
{
    Vec<Copy> copies;
    for (const Copy copy :
         {Copy{flow.target(), &column.target_name, ""}, Copy{flow.target(), &column.previous_name, "previous_"},
          Copy{flow.options.staging, &column.staging_name, ""}}) {
        if (*copy.name != nullptr && pg::exists(copy.table))
            copies.push(copy);
    }
    return copies;
}

pg::Type wanted_type(const FlowColumn &column, const Offered &offered)
{
    if (OidIsValid(offered.type.oid))
        return offered.type;
    return offered.state == ColumnState::Retired && pg::is_user_defined(column.type) ? pg::plain_type(TEXTOID)
                                                                                     : pg::Type{};
}

bool must_convert(const FlowColumn &column, const Offered &offered)
{
    const pg::Type type = wanted_type(column, offered);
    if (!OidIsValid(type.oid))
        return false;
    FlowColumn converted = column;
    note_type(converted, type);
    return converted.type != column.type || converted.typmod != column.typmod ||
           !same_text(converted.collation_name, column.collation_name);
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

// As from text to citext: the bytes stay, but values that history tells apart may now be equal.
bool may_merge_values(const FlowColumn &column, const Offered &offered)
{
    FlowColumn converted = column;
    note_type(converted, offered.type);
    return (converted.type != column.type && pg::is_user_defined(converted.type)) ||
           (!same_text(converted.collation_name, column.collation_name) &&
            !pg::compares_by_bytes(offered.type.collation));
}

// One that the flow cannot do without, and that the source no longer offers.
const FlowColumn *lost_essential_column(const Flow &flow, const Offer &offer)
{
    const Vec<ColumnId> tested = catalog::condition_columns(flow.options);
    return flow.columns.find([&](const FlowColumn &column) {
        const Offered &offered = *offer.find(column.id);
        const bool compared = column.key_position || column.sequence_position;
        if (offered.state == ColumnState::Live)
            return compared && may_merge_values(column, offered);
        return compared || column.order_position || tested.contains(column.id);
    });
}

// Those of the column that the flow's records hold as text.
void widen_kept_values(Flow &flow, const FlowColumn &column)
{
    Progress &progress = flow.progress;
    const auto widen = [&](const char *&text) { text = pg::widened_text(text, column.type); };
    if (column.order_position && !progress.checkpoint.watermark.empty())
        widen(progress.checkpoint.watermark[*column.order_position]);
    if (column.sequence_position == 0) {
        widen(progress.newest);
        widen(progress.pruned_before);
        widen(flow.options.open_end);
    }
    catalog::save(progress);
}

void add_to_ledger(const Flow &flow, const char *name, pg::Type type, const char *initial)
{
    pg::add_column(flow.options.ledger, name, type, initial);
    // The column has never changed, so it has no previous value.
    if (initial != nullptr && flow.keeps_previous())
        pg::execute(pg::Sql() << "UPDATE " << pg::Table{flow.options.ledger} << " SET " << pg::Ident{name}
                              << " = NULL WHERE kind = " << static_cast<int>(scd::MemoKind::Previous));
}

// Whether changes from before the column was lost may still be pending.
bool has_values_to_write(const Flow &flow, const Offered &offered)
{
    return flow.checkpoint().applied() < offered.lost_after;
}

class Follower {
public:
    Follower(Flow &flow, const Offer &offer) : flow_(flow), offer_(offer) {}

    void follow();

private:
    void step(const FlowColumn &column, const char *description, Action body) const;
    void lose(FlowColumn &column, ColumnState state) const;
    void rename_all() const;
    void convert(FlowColumn &column, pg::Type type) const;
    void add(const Offered &offered) const;
    const char *usable_name(Oid table, const char *name, bool live) const;
    const char *provide(Oid table, const char *name, const FlowColumn &column, const char *initial) const;

    Flow &flow_;
    const Offer &offer_;
};

void Follower::step(const FlowColumn &column, const char *description, Action body) const
{
    const char *name = column.source_name;
    if (const ErrorData *error = pg::attempt(body))
        fail_again(*error, psprintf("flow %s cannot follow column \"%s\": %s", flow_.name(), name, error->message),
                   "Remove the obstacle and apply again. The flow's changes wait.");
    // A capture has logged it already.
    if (description != nullptr && !offer_.kind->has_columns_of_capture())
        catalog::log_schema_change(flow_.options.id, psprintf("%s column %s", description, quote_identifier(name)));
}

void Follower::lose(FlowColumn &column, ColumnState state) const
{
    column.state = state;
    if (state != ColumnState::Retired)
        return;
    for (const Copy &copy : copies_of(flow_, column)) {
        if (!pg::find_column(copy.table, *copy.name))
            continue;
        const char *name = pg::free_column_name(copy.table, pg::prefixed_name(copy.prefix, column.source_name));
        // Flows that read this table must see a retirement too, not a rename.
        catalog::note_dropped_column(copy.table, *copy.name);
        if (const std::optional<Capture> capture = capture::lock_capture(copy.table))
            capture::mirror_retirement(*capture, *copy.name, name, has_values_to_write(flow_, *offer_.find(column.id)));
        pg::rename_column(copy.table, std::exchange(*copy.name, name), name);
    }
}

// In two passes, because columns may have swapped names.
void Follower::rename_all() const
{
    Vec<FlowColumn *> renamed;
    for (FlowColumn &column : flow_.columns) {
        if (column.state != ColumnState::Retired && !same_text(column.followed_name, column.source_name))
            renamed.push(&column);
    }
    for (const bool last_pass : {false, true}) {
        for (FlowColumn *column : renamed) {
            step(*column, last_pass ? "followed the rename of" : nullptr, [&] {
                for (const Copy &copy : copies_of(flow_, *column)) {
                    const char *wanted = pg::prefixed_name(copy.prefix, column->source_name);
                    // Its owner may have renamed it already.
                    if (!pg::find_column(copy.table, *copy.name)) {
                        *copy.name = wanted;
                    } else if (last_pass || renamed.size() > 1) {
                        const char *name = last_pass ? usable_name(copy.table, wanted, column->live())
                                                     : pg::free_column_name(copy.table, "renamed");
                        if (!same_text(name, *copy.name))
                            pg::rename_column(copy.table, std::exchange(*copy.name, name), name);
                    }
                }
            });
        }
    }
}

void Follower::convert(FlowColumn &column, pg::Type type) const
{
    const FlowColumn before = column;
    note_type(column, type);
    const bool recollated = !same_text(before.collation_name, column.collation_name);
    const auto convert_in = [&](Oid table, const char *name) {
        const std::optional<pg::Column> existing = pg::find_column(table, name);
        if (!existing || existing->type == type)
            return;
        // A table of the user's may be wider already.
        const bool was_the_same = existing->type.oid == before.type && existing->type.typmod == before.typmod;
        if (was_the_same || recollated || !fits(existing->type, type) || !pg::widens(type, existing->type))
            pg::convert_column(table, name, type);
    };

    if (before.type != type.oid)
        widen_kept_values(flow_, before);
    for (const Copy &copy : copies_of(flow_, column))
        convert_in(copy.table, *copy.name);
    convert_in(flow_.options.ledger, ledger_value_name(column));
    if (column.sequence_position)
        convert_in(flow_.options.ledger, ledger_sequence_name(*column.sequence_position));
    if (column.sequence_position == 0 && flow_.keeps_history()) {
        convert_in(flow_.target(), flow_.options.valid_from_column);
        convert_in(flow_.target(), flow_.options.valid_to_column);
        if (before.type != type.oid) {
            create_as_of(flow_.options);
            catalog::save(flow_.options);
        }
    }
}

const char *Follower::usable_name(Oid table, const char *name, bool live) const
{
    const bool reserved = table == flow_.target() ? is_added_column(flow_.options, name) : same_text(name, "_batch_id");
    const bool taken = reserved || flow_.columns.find([&](FlowColumn &other) {
        return copies_of(flow_, other).find([&](const Copy &copy) {
            return copy.table == table && same_text(*copy.name, name);
        });
    });
    if (!taken)
        return name;
    if (live && reserved && table == flow_.target() && !flow_.is_stream())
        fail(ERRCODE_DUPLICATE_COLUMN, psprintf("the target uses the name \"%s\" for something else", name),
             "Rename the source's column, or leave it out of the capture with cdc_scd.track().");
    return pg::free_column_name(table, name);
}

// Adds the column, unless the table's owner has done so already.
const char *Follower::provide(Oid table, const char *name, const FlowColumn &column, const char *initial) const
{
    const pg::Type type = offer_.find(column.id)->type;
    name = column.state == ColumnState::Retired ? pg::free_column_name(table, name)
                                                : usable_name(table, name, column.live());
    if (const std::optional<pg::Column> existing = pg::find_column(table, name))
        require_to_fit(table, *existing, type);
    else
        pg::add_column(table, name, type, initial);
    return name;
}

void Follower::add(const Offered &offered) const
{
    FlowColumn column = new_flow_column(flow_, offered);
    const FlowColumn *predecessor = offered.predecessor ? flow_.column(*offered.predecessor) : nullptr;
    const bool wanted =
        predecessor != nullptr ? predecessor->held() || predecessor->tracked : flow_.options.all_columns;
    column.tracked = wanted && (predecessor != nullptr ? predecessor->tracked : flow_.options.track_new_columns);

    step(column, "added", [&] {
        if (!wanted || !OidIsValid(offered.type.oid))
            return;
        const char *initial = offer_.initial_value_of(offered);
        column.target_name = provide(flow_.target(), offered.name, column, initial);
        if (OidIsValid(flow_.options.ledger))
            add_to_ledger(flow_, ledger_value_name(column), offered.type, initial);
    });
    flow_.columns.push(column);
}

void Follower::follow()
{
    for (FlowColumn &column : flow_.columns) {
        const Offered &offered = *offer_.find(column.id);
        column.source_name = offered.name;
        if (offered.state != column.state)
            step(column, offered.state == ColumnState::Dropped ? "dropped" : "retired",
                 [&] { lose(column, offered.state); });
        if (was_given_up(flow_, column))
            column.target_name = column.previous_name = column.staging_name = nullptr;
    }
    rename_all();

    for (FlowColumn &column : flow_.columns) {
        const Offered &offered = *offer_.find(column.id);
        if (must_convert(column, offered))
            step(column, column.live() ? "widened" : nullptr, [&] { convert(column, wanted_type(column, offered)); });
    }
    for (const Offered &offered : offer_.columns) {
        if (flow_.column(offered.id) == nullptr)
            add(offered);
    }

    for (FlowColumn *column : unstaged_columns(flow_)) {
        step(*column, nullptr,
             [&] { column->staging_name = provide(flow_.options.staging, column->source_name, *column, nullptr); });
    }
    for (FlowColumn &column : flow_.columns) {
        if (lacks_previous(flow_, column) && OidIsValid(offer_.find(column.id)->type.oid)) {
            const char *name = pg::prefixed_name("previous_", column.source_name);
            step(column, nullptr, [&] { column.previous_name = provide(flow_.target(), name, column, nullptr); });
        }
        column.followed_name = column.source_name;
        catalog::save(column);
    }
}

} // namespace

void require_essential_columns(const Flow &flow, const Offer &offer)
{
    const FlowColumn *column = lost_essential_column(flow, offer);
    if (column == nullptr)
        return;
    const char *role = column->key_position        ? "key"
                       : column->sequence_position ? "sequence_by"
                       : column->order_position    ? "order_by"
                                                   : nullptr;
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
         psprintf("flow %s has stopped: its %s column \"%s\" was dropped or retyped", flow.name(),
                  role != nullptr ? role : "condition", column->source_name),
         role != nullptr ? "Call cdc_scd.drop_flow(), which keeps the target and says where the waiting changes are. "
                           "Then create a flow with a new target."
                         : "Give the flow a new condition with cdc_scd.alter_flow().");
}

bool must_follow(const Flow &flow, const Offer &offer)
{
    if (offer.columns.size() != flow.columns.size() || !unstaged_columns(flow).empty() ||
        lost_essential_column(flow, offer) != nullptr)
        return true;
    for (int i = 0; i < flow.columns.size(); i++) {
        const FlowColumn &column = flow.columns[i];
        const Offered &offered = offer.columns[i];
        if (offered.state != column.state || !same_text(offered.name, column.followed_name) ||
            must_convert(column, offered) || was_given_up(flow, column) ||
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
            return flow.options.all_columns || offered.predecessor.has_value();
        return column->held() && ((offered.state == ColumnState::Retired && column->state != offered.state) ||
                                  !same_text(offered.name, column->followed_name) || must_convert(*column, offered));
    }) != nullptr;
}

void follow_schema(Flow &flow, const Offer &offer)
{
    if (!must_follow(flow, offer))
        return;
    require_essential_columns(flow, offer);
    Follower(flow, offer).follow();
}

void finish_retirements(const Flow &flow, const Offer &offer)
{
    for (FlowColumn &column : flow.columns) {
        if (column.state != ColumnState::Retired || has_values_to_write(flow, *offer.find(column.id)))
            continue;
        for (const Copy &copy : copies_of(flow, column))
            capture::finish_retirement(copy.table, *copy.name);
    }
}

} // namespace cdc::target
