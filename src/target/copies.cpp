#include "target/copies.h"

#include "capture/mirror.h"
#include "capture/track.h"
#include "catalog/polled_columns.h"
#include "catalog/store.h"
#include "pg/conversion.h"
#include "pg/ddl.h"
#include "pg/session.h"
#include "target/erased.h"
#include "target/ledger.h"

namespace cdc::target {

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

Vec<Holder> holders_of(const Flow &flow, FlowColumn &column)
{
    Vec<Holder> holders;
    const auto add = [&](Oid table, const char *name) {
        if (const std::optional<pg::Column> found = pg::find_column(table, name))
            holders.push({table, *found});
    };
    for (const Copy &copy : copies_of(flow, column))
        add(copy.table, *copy.name);
    add(flow.options.ledger, ledger_value_name(column));
    if (column.sequence_position)
        add(flow.options.ledger, ledger_sequence_name(*column.sequence_position));
    for (const char *name : names_among_erased(column))
        add(flow.options.erased, name);
    if (column.sequence_position == 0 && flow.keeps_history()) {
        add(flow.target(), flow.options.valid_from_column);
        add(flow.target(), flow.options.valid_to_column);
    }
    return holders;
}

void retire_copies(const Flow &flow, FlowColumn &column, const char *name, bool still_written)
{
    for (const Copy &copy : copies_of(flow, column)) {
        if (!pg::find_column(copy.table, *copy.name))
            continue;
        // Flows that read this table must see a rename that came before it, or they would lose track of the values.
        const char *last = pg::prefixed_name(copy.prefix, name);
        if (!pg::find_column(copy.table, last))
            pg::rename_column(copy.table, std::exchange(*copy.name, last), last);
        const char *retired = pg::free_column_name(copy.table, last);
        // And they must see this as a retirement, not as a rename.
        catalog::note_dropped_column(copy.table, *copy.name);
        if (const std::optional<Capture> capture = capture::lock_capture(copy.table))
            capture::mirror_retirement(*capture, *copy.name, retired, still_written);
        pg::rename_column(copy.table, std::exchange(*copy.name, retired), retired);
        if (pg::has_dependents(copy.table, retired))
            warn(psprintf("a view or another object uses column \"%s\" of %s, which is retired and gets no new values",
                          retired, pg::qualified_name(copy.table)),
                 "Create that object again, with the new column.");
    }
}

FlowColumn leave_behind(const Flow &flow, FlowColumn &column, Span<FlowColumn> aside)
{
    FlowColumn old;
    old.flow_id = column.flow_id;
    old.id = ColumnId{std::min(0, number_of((aside.empty() ? flow.columns[0] : aside.back()).id)) - 1};
    old.state = ColumnState::Dropped;
    old.source_name = old.followed_name = column.followed_name;
    old.type = column.type;
    old.typmod = column.typmod;
    old.collation_name = column.collation_name;
    old.tracked = column.tracked;
    old.overwrites = column.overwrites;
    hand_over_values(flow, column, old);
    return old;
}

void hand_over_values(const Flow &flow, FlowColumn &from, FlowColumn &to)
{
    to.target_name = std::exchange(from.target_name, nullptr);
    to.previous_name = std::exchange(from.previous_name, nullptr);
    if (pg::find_column(flow.options.ledger, ledger_value_name(from)))
        pg::rename_column(flow.options.ledger, ledger_value_name(from), ledger_value_name(to));
}

FlowColumn set_aside(const Flow &flow, FlowColumn &column, Span<FlowColumn> aside)
{
    FlowColumn old = leave_behind(flow, column, aside);
    old.state = ColumnState::Retired;
    old.staging_name = std::exchange(column.staging_name, nullptr);
    retire_copies(flow, old, old.source_name, false);
    return old;
}

void following(const Flow &flow, Callback<const char *()> names, Action body)
{
    const ErrorData *error = pg::attempt(body);
    if (error == nullptr)
        return;
    const bool is_about_values = ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION ||
                                 error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION;
    const char *hint =
        is_about_values ? old_type_hint : "Remove the obstacle and apply again. The flow's changes wait.";
    if (error->sqlerrcode == ERRCODE_FEATURE_NOT_SUPPORTED && error->detail != nullptr)
        hint = "Drop the object that depends on the column, apply, and create it again. The flow's changes wait.";
    if (error->sqlerrcode == ERRCODE_INVALID_TABLE_DEFINITION &&
        get_rel_relkind(flow.target()) == RELKIND_PARTITIONED_TABLE)
        hint =
            "The server cannot retype a partition key. Call cdc_scd.drop_flow(), copy the target to a table that has "
            "the new type, and adopt that.";
    fail_again(*error, psprintf("flow %s cannot follow column \"%s\": %s", flow.name(), names(), error->message), hint);
}

void following(const Flow &flow, const FlowColumn &column, Action body)
{
    following(
        flow, [&] { return column.source_name; }, body);
}

void log_step(const Flow &flow, const char *description, const FlowColumn &column)
{
    if (!flow.options.capture_id)
        catalog::log_schema_change(flow.options.id,
                                   psprintf("%s column %s", description, quote_identifier(column.source_name)));
}

} // namespace cdc::target
