#include "target/renames.h"

#include "capture/mirror.h"
#include "catalog/store.h"
#include "model/shape.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "target/copies.h"

namespace cdc::target {
namespace {

// If a column that is yet to be renamed has the name.
void vacate(const Flow &flow, Oid table, const char *name)
{
    for (FlowColumn &other : flow.columns) {
        for (const Copy &copy : other.is_renamed() ? copies_of(flow, other) : Vec<Copy>{}) {
            if (copy.table == table && same_text(*copy.name, name) && pg::find_column(table, name))
                pg::rename_column(table, name, *copy.name = pg::passing_column_name(table));
        }
    }
}

// Whether changes from before the column was lost may still be pending.
bool has_values_to_write(const Flow &flow, const Offered &offered)
{
    return flow.checkpoint().applied() < offered.lost_after;
}

} // namespace

const char *usable_name(const Flow &flow, Oid table, const char *name, bool live)
{
    const bool reserved = table == flow.target() ? is_added_column(flow.options, name) : same_text(name, "_batch_id");
    const bool taken = reserved || flow.columns.find([&](FlowColumn &other) {
        return copies_of(flow, other).find([&](const Copy &copy) {
            return copy.table == table && same_text(*copy.name, name);
        });
    });
    if (!taken)
        return name;
    if (live && reserved && table == flow.target() && !flow.is_stream())
        fail(ERRCODE_DUPLICATE_COLUMN, psprintf("the target uses the name \"%s\" for something else", name),
             "Rename the source's column, or leave it out of the capture with cdc_scd.track().");
    return pg::free_column_name(table, name);
}

// In two passes, because columns may have swapped names.
void follow_renames(const Flow &flow)
{
    Vec<FlowColumn *> renamed;
    for (FlowColumn &column : flow.columns) {
        if (column.state != ColumnState::Retired && column.is_renamed())
            renamed.push(&column);
    }
    for (FlowColumn *column : renamed) {
        if (FlowColumn *left = column->live() && column->held() ? left_under_name_of(flow, *column) : nullptr)
            following(flow, *column, [&] { retire_left_behind(flow, *left); });
    }
    for (const bool last_pass : {false, true}) {
        for (FlowColumn *column : renamed) {
            if (last_pass)
                log_step(flow, "followed the rename of", *column);
            following(flow, *column, [&] {
                for (const Copy &copy : copies_of(flow, *column)) {
                    const char *wanted = pg::prefixed_name(copy.prefix, column->source_name);
                    // Its owner may have renamed it already.
                    if (!pg::find_column(copy.table, *copy.name)) {
                        *copy.name = wanted;
                    } else if (last_pass || renamed.size() > 1) {
                        const char *name = last_pass ? usable_name(flow, copy.table, wanted, column->live())
                                                     : pg::passing_column_name(copy.table);
                        if (!same_text(name, *copy.name))
                            pg::rename_column(copy.table, std::exchange(*copy.name, name), name);
                    }
                }
            });
        }
    }
}

// Those that were renamed first come last, as they may have taken the name of another.
void retire_columns(const Flow &flow, const Offer &offer, Span<ColumnId> ids)
{
    for (const bool were_renamed : {false, true}) {
        for (const ColumnId id : ids) {
            FlowColumn &column = *flow.column(id);
            if (column.is_renamed() != were_renamed)
                continue;
            following(flow, column, [&] {
                for (const Copy &copy : copies_of(flow, column))
                    vacate(flow, copy.table, pg::prefixed_name(copy.prefix, column.source_name));
                retire_copies(flow, column, column.source_name, has_values_to_write(flow, *offer.find(id)));
            });
        }
    }
}

FlowColumn *left_under_name_of(const Flow &flow, const FlowColumn &column)
{
    return flow.columns.find([&](const FlowColumn &other) {
        return other.is_set_aside() && other.state == ColumnState::Dropped && other.held() &&
               same_text(other.source_name, column.source_name);
    });
}

void retire_left_behind(const Flow &flow, FlowColumn &left)
{
    left.state = ColumnState::Retired;
    retire_copies(flow, left, left.source_name, false);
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

void finish_takeover(const Flow &flow, FlowColumn &column)
{
    column.takes_over_at.reset();
    catalog::save(column);
    for (const Copy &copy : column.is_essential() ? Vec<Copy>{} : copies_of(flow, column))
        capture::finish_succession(copy.table, *copy.name);
}

} // namespace cdc::target
