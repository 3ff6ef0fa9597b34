#include "capture/column_mirror.h"

#include "capture/recorder.h"
#include "capture/transaction.h"
#include "capture/versions.h"
#include "catalog/store.h"
#include "catalog/succession.h"
#include "pg/ddl.h"
#include "pg/session.h"

namespace cdc::capture {
namespace {

bool is_virtual(Oid table, const pg::Column &column)
{
    Relation relation = table_open(table, NoLock);
    const bool result = pg::is_virtual(TupleDescAttr(RelationGetDescr(relation), column.position()));
    table_close(relation, NoLock);
    return result;
}

bool was_left_out(const CaptureColumn &dropped)
{
    return dropped.stored_name == nullptr;
}

} // namespace

void settle_changes(const Capture &capture)
{
    LockRelationOid(capture.change_table, AccessExclusiveLock);
    stamp_early();
    CacheInvalidateRelcacheByRelid(capture.change_table);
}

ColumnMirror::ColumnMirror(Capture &capture) : capture_(capture)
{
    for (const CaptureColumn &column : catalog::select<CaptureColumn>("pkey", capture.id))
        columns_.push(make<CaptureColumn>(column));
}

CaptureColumn *ColumnMirror::find(const char *name) const
{
    CaptureColumn **found = columns_.find(
        [&](const CaptureColumn *column) { return column->in_source() && same_text(column->source_name, name); });
    return found != nullptr ? *found : nullptr;
}

void ColumnMirror::begin_step(const char *description)
{
    if (!std::exchange(begun_, true))
        settle_changes(capture_);
    catalog::log_schema_change(capture_.id, description);
}

void ColumnMirror::drop_missing(Span<pg::Column> source)
{
    for (CaptureColumn *column : columns_) {
        if (column->in_source() && pg::named(source, column->source_name) == nullptr)
            drop(*column, psprintf("dropped column %s", quote_identifier(column->source_name)));
    }
}

void ColumnMirror::drop(CaptureColumn &column, const char *description)
{
    begin_step(description);
    if (std::exchange(column.state, ColumnState::Dropped) == ColumnState::Live)
        column.lost_after = draw_marker();
    catalog::save(column);
}

void ColumnMirror::retire(CaptureColumn &column)
{
    const Oid table = capture_.change_table;
    const std::optional<pg::Column> stored = pg::find_column(table, column.stored_name);
    column.stored_name = stored ? pg::free_column_name(table, column.source_name) : nullptr;
    column.state = ColumnState::Retired;
    catalog::save(column);
    if (!stored)
        return;
    pg::privileged([&] { pg::rename_column(table, stored->name, column.stored_name); });
    if (pg::is_user_defined(stored->type.oid) && pg::can_convert({table, column.stored_name, pg::plain_type(TEXTOID)}))
        conversions_.push({table, column.stored_name, pg::plain_type(TEXTOID)});
}

// Frees the name in the change table, or else finds another.
const char *ColumnMirror::claim_name(const char *name)
{
    for (CaptureColumn *column : columns_) {
        if (column->state == ColumnState::Dropped && same_text(column->source_name, name))
            retire(*column);
    }
    return pg::find_column(capture_.change_table, name) ? pg::free_column_name(capture_.change_table, name) : name;
}

void ColumnMirror::store_under_its_name(CaptureColumn &column)
{
    if (column.state == ColumnState::Live && !same_text(column.stored_name, column.source_name)) {
        const char *old = std::exchange(column.stored_name, claim_name(column.source_name));
        pg::privileged([&] { pg::rename_column(capture_.change_table, old, column.stored_name); });
    }
    catalog::save(column);
}

void ColumnMirror::rename(CaptureColumn &column, const char *to)
{
    begin_step(psprintf("renamed column %s to %s", quote_identifier(column.source_name), quote_identifier(to)));
    if (CaptureColumn *old = dropped_with_name(to)) {
        succeed(*old, column, to);
        return;
    }
    column.former_names = catalog::with_former_name(column.former_names, std::exchange(column.source_name, to));
    note_reused_name(column);
    store_under_its_name(column);
}

void ColumnMirror::note_reused_name(CaptureColumn &column) const
{
    const auto had_it = [&](const CaptureColumn *other) {
        return other != &column && other->in_source() && has_name(other->former_names, column.source_name);
    };
    column.named_at = columns_.find(had_it) != nullptr ? std::optional(draw_marker()) : std::nullopt;
}

CaptureColumn &ColumnMirror::push(CaptureColumn column)
{
    column.capture_id = capture_.id;
    column.id = ColumnId{columns_.empty() ? 1 : number_of(columns_.back()->id) + 1};
    note_reused_name(column);
    catalog::save(column);
    return *columns_.push(make<CaptureColumn>(column));
}

CaptureColumn &ColumnMirror::add_excluded(const char *name)
{
    CaptureColumn added;
    added.state = ColumnState::Excluded;
    added.source_name = name;
    return push(added);
}

CaptureColumn &ColumnMirror::add(const pg::Column &column, bool has_own_values)
{
    CaptureColumn added;
    added.source_name = column.name;
    for (const CaptureColumn *earlier : columns_) {
        if (earlier->state == ColumnState::Dropped && !was_left_out(*earlier) &&
            same_text(earlier->source_name, column.name))
            added.predecessor = earlier->id;
    }
    added.stored_name = claim_name(column.name);
    added.initial_value = has_own_values ? nullptr : pg::stored_default(capture_.source, column);
    const auto add_column = [&] {
        pg::add_column(capture_.change_table, added.stored_name, column.type, added.initial_value);
    };
    if (added.initial_value != nullptr && pg::is_user_defined(column.type.oid))
        add_column();
    else
        pg::privileged(add_column);
    if (has_own_values)
        unrecorded_.push(position_of(capture_, added));
    return push(added);
}

// The source's column stays, and gets a new record.
CaptureColumn &ColumnMirror::replace(CaptureColumn &old, const pg::Column &column, bool captured,
                                     const char *description)
{
    const Span<const char *> former_names = std::exchange(old.former_names, {});
    drop(old, description);
    CaptureColumn &added = captured ? add(column, true) : add_excluded(column.name);
    added.former_names = former_names;
    catalog::save(added);
    return added;
}

void ColumnMirror::follow(const pg::Column &column, const Migration &migration)
{
    const char *name = quote_identifier(column.name);
    if (CaptureColumn *known = find(column.name)) {
        const bool captured = known->state == ColumnState::Live;
        if (migration.selection && has_name(*migration.selection, column.name) != captured)
            replace(*known, column, !captured,
                    psprintf(captured ? "ceased to capture column %s" : "began to capture column %s", name));
        else if (captured)
            retype(*known, column, migration);
        return;
    }

    begin_step(psprintf("added column %s %s", name, pg::type_name(column.type)));
    CaptureColumn *old = migration.selection ? nullptr : dropped_with_name(column.name);
    const bool wanted = migration.selection ? has_name(*migration.selection, column.name)
                        : old != nullptr    ? !was_left_out(*old)
                                            : capture_.all_columns;
    if (old != nullptr)
        old->source_name = column.name;
    CaptureColumn &added =
        wanted ? add(column, migration.rewritten || is_virtual(capture_.source, column)) : add_excluded(column.name);
    if (old != nullptr)
        link(*old, added);
}

void ColumnMirror::retype(CaptureColumn &known, const pg::Column &column, const Migration &migration)
{
    const std::optional<pg::Column> stored = pg::find_column(capture_.change_table, known.stored_name);
    const TypeChange *change = migration.change_of(column.name);
    if (stored && (change == nullptr || !change->alters_values)) {
        const pg::Type wanted = pg::holding_type(stored->type, column.type);
        // A virtual column is computed anew in its new type, not converted.
        const bool is_computed = is_virtual(capture_.source, column);
        if (wanted == stored->type && (change == nullptr || wanted == column.type))
            return;
        if (!is_computed && pg::widens(stored->type, wanted) && convert(known, stored->type, wanted, {})) {
            begin_step(psprintf(wanted == column.type ? "widened column %s to %s"
                                                      : "narrowed column %s to %s, keeping its stored type",
                                quote_identifier(column.name), pg::type_name(column.type)));
            return;
        }
        for (const pg::Type type : {wanted, pg::roomy_type(stored->type, wanted)}) {
            if (!is_computed && change != nullptr && convert(known, stored->type, type, change->settings)) {
                begin_step(psprintf("converted column %s to %s", quote_identifier(column.name), pg::type_name(type)));
                return;
            }
        }
    }
    const char *description = psprintf("retyped column %s to %s, retiring its old values",
                                       quote_identifier(column.name), pg::type_name(column.type));
    known.successor = replace(known, column, true, description).id;
    catalog::save(known);
}

// Returns false, having changed nothing, if old values would be lost.
bool ColumnMirror::convert(CaptureColumn &known, pg::Type from, pg::Type to, pg::CastSettings settings)
{
    if (from == to)
        return true;
    if (!std::exchange(begun_, true))
        settle_changes(capture_);

    const pg::Conversion conversion{capture_.change_table, known.stored_name, to, settings};
    if (!pg::widens(from, to) &&
        !(catalog::is_updated() && pg::can_assign(from.oid, to.oid) && pg::can_convert(conversion)))
        return false;
    if (known.initial_value != nullptr &&
        pg::attempt([&] { known.initial_value = pg::converted_text(known.initial_value, from, to, settings); }) !=
            nullptr &&
        !pg::widens(from, to))
        return false;
    catalog::save(known);
    queue_conversion(known, to, settings);

    // A flow reads the older values of a key or sequence from its predecessors, and would not know the settings.
    const Vec<CaptureColumn> all = catalog::select<CaptureColumn>("pkey", capture_.id);
    const bool has_readers = !settings.empty() && catalog::is_essential_to_a_flow(known);
    for (const CaptureColumn &old : has_readers ? Span<CaptureColumn>(all) : Span<CaptureColumn>()) {
        const std::optional<pg::Column> stored = pg::find_column(capture_.change_table, old.stored_name);
        if (old.id != known.id && catalog::heir_of(all, old.id)->id == known.id && stored && stored->type == from &&
            pg::can_convert({capture_.change_table, old.stored_name, to, settings}))
            queue_conversion(old, to, settings);
    }
    return true;
}

void ColumnMirror::queue_conversion(const CaptureColumn &column, pg::Type to, pg::CastSettings settings)
{
    conversions_.push({capture_.change_table, column.stored_name, to, settings});
    Retyping retyping;
    retyping.version = draw_marker();
    retyping.type = to.oid;
    retyping.typmod = to.typmod;
    retyping.settings = settings;
    for (const FlowOptions &flow : catalog::flows_reading(capture_.id)) {
        retyping.id = flow.reads_view ? ColumnId{} : catalog::essential_id_of(flow, column).value_or(column.id);
        catalog::note_retyping(flow.id, retyping);
    }
}

// One that had the name to the end comes before one that was renamed away.
CaptureColumn *ColumnMirror::dropped_with_name(const char *name) const
{
    CaptureColumn *last = nullptr;
    CaptureColumn *former = nullptr;
    for (CaptureColumn *column : columns_) {
        if (column->state == ColumnState::Dropped && same_text(column->source_name, name))
            last = column;
        else if (column->state == ColumnState::Dropped && has_name(column->former_names, name))
            former = column;
    }
    return last != nullptr ? last : former;
}

void ColumnMirror::pass_on_former_names()
{
    for (int i = 0; i < columns_.size(); i++) {
        CaptureColumn &old = *columns_[i];
        for (int n = old.former_names.size() - 1; n >= 0 && old.state == ColumnState::Dropped; n--) {
            if (CaptureColumn *heir = find(old.former_names[n]))
                succeed(old, *heir, heir->source_name);
        }
    }
}

void ColumnMirror::succeed(CaptureColumn &old, CaptureColumn &heir, const char *name)
{
    const bool captured = heir.state == ColumnState::Live;
    const bool is_needed = was_left_out(old) && captured && catalog::is_essential_to_a_flow(heir);
    const bool left_out = was_left_out(old) && !is_needed;
    if (is_needed)
        warn(psprintf("column \"%s\" of %s replaces one that was left out, but is still captured", name,
                      pg::qualified_name(capture_.source)),
             "A flow has it as a key or sequence. To leave it out, drop that flow and call cdc_scd.track() again.");
    begin_step(psprintf("column %s took the place of a dropped one", quote_identifier(name)));
    old.source_name = name;
    // Its earlier names were only scaffolding, which the next migration will use again.
    heir.former_names = {};

    if (left_out && captured) {
        warn(psprintf("column \"%s\" of %s is no longer captured, as it replaces one that was left out", name,
                      pg::qualified_name(capture_.source)),
             psprintf("Values captured so far remain in column \"%s\" of %s, and in the targets that have had them. "
                      "Drop those columns to be rid of them.",
                      heir.stored_name, pg::qualified_name(capture_.change_table)));
        replace(heir, {name, {}}, false, psprintf("ceased to capture column %s", quote_identifier(name)));
        link(old, heir);
    } else if (!left_out && !captured) {
        heir.source_name = name;
        link(old, replace(heir, pg::required_column(capture_.source, name), true,
                          psprintf("began to capture column %s", quote_identifier(name))));
    } else {
        heir.source_name = name;
        link(old, heir);
        store_under_its_name(heir);
    }
}

void ColumnMirror::link(CaptureColumn &old, CaptureColumn &heir)
{
    if (old.state == ColumnState::Dropped)
        retire(old);
    old.successor = heir.id;
    // Until the extension is updated, only this can tell of it.
    if (!catalog::is_updated()) {
        heir.predecessor = old.id;
        catalog::save(heir);
    }
    succeeded_.push(&old);
}

void ColumnMirror::finish()
{
    pg::convert_columns(conversions_);
    if (!unrecorded_.empty()) {
        record_new_values(capture_, unrecorded_);
        stamp_early();
        capture_.exact_from = draw_marker();
        catalog::save(capture_);
    }
    // After those values, so that they make no version.
    for (CaptureColumn *old : succeeded_) {
        old->succeeded_at = draw_marker();
        catalog::save(*old);
    }
}

} // namespace cdc::capture
