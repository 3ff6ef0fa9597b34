#include "capture/track.h"

#include "capture/change_table.h"
#include "capture/context.h"
#include "capture/lapses.h"
#include "capture/mirror.h"
#include "capture/new_change_table.h"
#include "capture/transaction.h"
#include "capture/trigger_setup.h"
#include "capture/versions.h"
#include "catalog/counter.h"
#include "catalog/locks.h"
#include "catalog/source_names.h"
#include "catalog/store.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"
#include "pg/sql.h"
#include "pg/types.h"

namespace cdc::capture {
namespace {

void lock_out_writers(Oid source, const char *action)
{
    pg::require_owner(source, action);
    pg::lock_existing(source, ShareRowExclusiveLock);
}

// Locks the source, and keeps new flows away. One that is being created is waited for first, while the application goes
// on.
void lock_with_readers(Oid source, LOCKMODE mode)
{
    if (const std::optional<Capture> capture = find_capture(source))
        catalog::lock_together(
            {{catalog::lock_tag(catalog::Lock::Readers, capture->id), ExclusiveLock}, {pg::lock_tag_of(source), mode}});
    pg::lock_existing(source, mode);
}

void require_trackable(Oid source)
{
    if (const char *reason = untrackable(source))
        fail(ERRCODE_WRONG_OBJECT_TYPE, psprintf("cannot track %s: %s", pg::qualified_name(source), reason),
             get_rel_persistence(source) == RELPERSISTENCE_TEMP
                 ? "Use a permanent table."
                 : "A flow with source_kind 'watermark' or 'snapshot' needs no triggers.");
}

Vec<const char *> chosen_columns(Oid source, const TrackOptions &options)
{
    const Vec<pg::Column> all = pg::columns_of(source);
    const Vec<bool> chosen =
        pg::choose_columns({options.columns, "columns"}, {options.except_columns, "except_columns"}, all, source);
    Vec<const char *> names;
    for (int i = 0; i < all.size(); i++) {
        if (chosen[i])
            names.push(all[i].name);
    }
    if (names.empty())
        fail(ERRCODE_INVALID_PARAMETER_VALUE, psprintf("no column of %s would be captured", pg::qualified_name(source)),
             "Leave at least one column out of except_columns.");
    return names;
}

Capture create_capture(Oid source, const TrackOptions &options, const Vec<const char *> &chosen)
{
    Capture capture;
    capture.id = catalog::new_object_id();
    capture.source = source;

    const Vec<pg::Column> all = pg::columns_of(source);
    Vec<pg::Column> stored = added_columns();
    for (const pg::Column &column : all) {
        CaptureColumn entry;
        entry.capture_id = capture.id;
        entry.id = ColumnId{column.attnum};
        entry.source_name = column.name;
        entry.state = has_name(chosen, column.name) ? ColumnState::Live : ColumnState::Excluded;
        if (entry.state == ColumnState::Live) {
            const auto taken = [&](const char *name) { return pg::named(stored, name) || pg::named(all, name); };
            entry.stored_name = pg::named(stored, column.name) ? pg::numbered_name(column.name, taken) : column.name;
            stored.push({entry.stored_name, column.type});
        }
        catalog::save(entry);
    }

    if (options.context)
        capture.context_column = stored.push(context_column_beside(stored)).name;
    pg::as_owner(GetUserId(), nullptr,
                 [&] { capture.change_table = provide_change_table(source, options.change_table, stored); });
    capture.created_version = capture.exact_from = draw_marker();

    CapturePurge purge;
    purge.capture_id = capture.id;
    catalog::save(purge);
    return capture;
}

void save_and_announce(Capture &capture)
{
    catalog::save(capture);
    // Every session's trigger caches the options.
    CacheInvalidateRelcacheByRelid(capture.change_table);
    CommandCounterIncrement();
}

void mark_complete(Capture &capture)
{
    if (has_unwritten_changes(capture.id))
        stamp_early();
    forget_lapses(capture);
    capture.complete_from = draw_marker();
    capture.complete_since = GetCurrentTimestamp();
    catalog::save(capture);
}

// Restoring the triggers mends no target.
void report_missed_changes(const Capture &capture, Oid being_repaired)
{
    note_misses(capture);
    for (const FlowOptions &flow : catalog::flows_reading(capture.id)) {
        if (flow.target != being_repaired && pg::exists(flow.target))
            warn(psprintf("flow %s may have missed changes while the triggers on %s were off",
                          pg::qualified_name(flow.target), pg::qualified_name(capture.source)),
                 psprintf("Its owner should call cdc_scd.repair(%s).",
                          quote_literal_cstr(pg::qualified_name(flow.target))));
    }
}

void align(Capture &capture, std::optional<Span<const char *>> selection, Oid being_repaired = InvalidOid)
{
    if (capture.complete_since && !trigger_problems(capture).empty())
        report_missed_changes(capture, being_repaired);
    if (capture.context && !context_position(capture))
        add_context_column(capture);
    save_and_announce(capture);
    Migration unseen;
    unseen.rewritten = true;
    unseen.selection = selection;
    mirror_columns(capture, unseen);
    if (install_triggers(capture) || !capture.complete_from)
        mark_complete(capture);
}

// Those that were left out until now.
Vec<const char *> newly_chosen(const Capture &capture, Span<const char *> chosen)
{
    Vec<const char *> names;
    for (const CaptureColumn &column : catalog::select<CaptureColumn>("pkey", capture.id)) {
        if (column.state == ColumnState::Excluded && has_name(chosen, column.source_name))
            names.push(column.source_name);
    }
    return names;
}

// A call that was meant to set one option resets the others. That can copy a secret, or lose changes or their authors.
void warn_of_defaults(const Capture &before, const Vec<const char *> &added, const TrackOptions &options)
{
    const char *table = pg::qualified_name(before.source);
    const char *hint =
        "Each call of cdc_scd.track() sets all the options. If that was not meant, call it again with them.";
    const bool list_is_gone = options.columns == nullptr && (options.except_columns == nullptr || !before.all_columns);
    if (list_is_gone && !added.empty())
        warn(psprintf("columns of %s that were left out are now captured: %s", table, pg::name_list(added)),
             psprintf("%s If a flow has got those columns, first leave them out with cdc_scd.alter_flow(). Last, drop "
                      "them from %s and from the targets.",
                      hint, pg::qualified_name(before.change_table)));

    const Interval usual = TrackOptions().retention;
    const auto holds = [&](PGFunction comparison, const Interval &retention) {
        return DatumGetBool(DirectFunctionCall2(comparison, PointerGetDatum(&retention), PointerGetDatum(&usual)));
    };
    if (holds(interval_eq, options.retention) && holds(interval_gt, before.retention))
        warn(psprintf("the retention of %s has gone down from %s to its default", table,
                      pg::to_text(PointerGetDatum(&before.retention), INTERVALOID)),
             hint);
    if (before.context && !options.context)
        warn(psprintf("changes to %s are no longer captured with their context", table), hint);
}

// Its names go too, or the flow would take the view again and track the table anew.
void take_view_away(FlowOptions &flow, Oid table)
{
    warn(psprintf("flow %s has lost its view, as that reads %s", pg::qualified_name(flow.target),
                  pg::qualified_name(table)),
         "Its owner can give it a source with cdc_scd.alter_flow(), or call cdc_scd.drop_flow().");
    flow.source = InvalidOid;
    catalog::save(flow);
    catalog::remove_where(SourceName::table, "pkey", flow.id);
}

} // namespace

const char *untrackable(Oid source)
{
    const char kind = get_rel_relkind(source);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
        return "it is not a table";
    if (source < FirstNormalObjectId || get_rel_namespace(source) == get_namespace_oid(catalog::schema_name, false))
        return "it is a catalog, which is written without triggers";
    if (catalog::find<Capture>("by_change_table", source))
        return "it is a change table, which is written without triggers";
    if (pg::has_inheritance_children(source))
        return "it is an inheritance parent";
    if (get_rel_persistence(source) == RELPERSISTENCE_TEMP)
        return "it is temporary";

    for (const Oid leaf : pg::leaves_of(source, NoLock)) {
        if (!pg::exists(leaf))
            continue;
        const char *subject = leaf == source ? "it" : psprintf("its partition %s", pg::qualified_name(leaf));
        if (get_rel_relkind(leaf) == RELKIND_FOREIGN_TABLE)
            return psprintf("%s is a foreign table", subject);
        if (get_rel_persistence(leaf) == RELPERSISTENCE_UNLOGGED)
            return psprintf("%s is unlogged, so a crash would empty it unseen", subject);
    }
    return nullptr;
}

std::optional<Capture> find_capture(Oid source)
{
    return catalog::find<Capture>("by_source", source);
}

Capture require_capture(Oid source)
{
    if (const std::optional<Capture> capture = find_capture(source))
        return *capture;
    const char *name = pg::qualified_name(source);
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, psprintf("%s is not tracked", name),
         get_rel_relkind(source) == RELKIND_VIEW ? "A view has no changes of its own. Name one of its tables."
                                                 : psprintf("Call cdc_scd.track(%s) first.", quote_literal_cstr(name)));
}

std::optional<Capture> lock_capture(Oid source)
{
    if (!find_capture(source))
        return std::nullopt;
    catalog::take_lock(catalog::Lock::Capture, source, ExclusiveLock);
    return find_capture(source);
}

Capture track(Oid source, const TrackOptions &options)
{
    pg::require_owner(source, "track it");
    lock_with_readers(source, ShareRowExclusiveLock);
    require_trackable(source);
    const Vec<const char *> chosen = chosen_columns(source, options);

    const std::optional<Capture> existing = lock_capture(source);
    if (existing) {
        if (options.change_table && options.change_table->lookup() != existing->change_table)
            fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 psprintf("%s already has change table %s", pg::qualified_name(source),
                          pg::qualified_name(existing->change_table)),
                 "Leave out change_table. ALTER TABLE can rename or move that table.");
        catalog::take_lock(catalog::Lock::Readers, existing->id, ExclusiveLock);
        if (options.require_acceptable != nullptr)
            options.require_acceptable(*existing, {chosen, options.capture_deletes, options.context});
    }

    Capture capture = existing ? *existing : create_capture(source, options, chosen);
    const Vec<const char *> added = newly_chosen(capture, chosen);
    if (options.capture_deletes && !capture.capture_deletes)
        capture.complete_from.reset();
    capture.all_columns = options.columns == nullptr;
    capture.capture_deletes = options.capture_deletes;
    capture.retention = options.retention;
    capture.context = options.context;
    capture.implicit = options.implicit;
    align(capture, chosen);
    // The caller has just said which table is meant.
    catalog::forget_former_names(capture.id, source);
    if (existing)
        warn_of_defaults(*existing, added, options);
    return capture;
}

void restore(Capture &capture, Oid being_repaired)
{
    if (!OidIsValid(capture.source) ||
        (capture.complete_from && trigger_problems(capture).empty() && is_mirrored(capture)))
        return;
    lock_out_writers(capture.source, "restore its triggers");
    require_trackable(capture.source);
    capture = lock_capture(capture.source).value_or(capture);
    align(capture, std::nullopt, being_repaired);
}

void begin_capturing_deletes(Capture &capture)
{
    lock_out_writers(capture.source, "capture its deletes");
    capture = lock_capture(capture.source).value_or(capture);
    capture.capture_deletes = true;
    capture.complete_from.reset();
    align(capture, std::nullopt);
}

void begin_capturing_context(Capture &capture)
{
    pg::require_owner(capture.source, "capture who changes it, which this flow needs");
    lock_with_readers(capture.source, ShareRowExclusiveLock);
    capture = lock_capture(capture.source).value_or(capture);
    capture.context = true;
    align(capture, std::nullopt);
}

void untrack(Oid source, bool drop_changes, bool force)
{
    pg::require_owner(source, "untrack it");
    lock_with_readers(source, AccessExclusiveLock);
    lock_capture(source);
    Capture capture = require_capture(source);

    catalog::take_lock(catalog::Lock::Readers, capture.id, ExclusiveLock);
    const Vec<FlowOptions> flows = catalog::flows_reading(capture.id);
    if (!flows.empty() && !force)
        fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             psprintf("cannot untrack %s while flow %s reads its changes", pg::qualified_name(source),
                      pg::qualified_name(flows[0].target)),
             "Call cdc_scd.drop_flow() first, or give force => true to leave the flow without a source.");
    for (FlowOptions &flow : flows) {
        if (flow.reads_view)
            take_view_away(flow, source);
    }
    if (flows.empty() || drop_changes) {
        end_capture(capture, drop_changes);
        return;
    }
    capture.implicit = false;
    let_source_go(capture, psprintf("ceased to track table %s", pg::qualified_name(source)));
}

void let_source_go(Capture &capture, const char *description)
{
    remove_triggers(capture);
    forget_lapses(capture);
    capture.source = InvalidOid;
    catalog::save(capture);
    catalog::log_schema_change(capture.id, description);
}

void end_capture(const Capture &capture, bool drop_changes)
{
    catalog::take_lock(catalog::Lock::Readers, capture.id, ExclusiveLock);
    if (!drop_changes && has_unwritten_changes(capture.id))
        stamp_early();
    remove_triggers(capture);
    forget_lapses(capture);
    for (const char *table : {CaptureColumn::table, CapturePurge::table, Miss::table, Unapplied::table,
                              SchemaChange::table, SourceName::table, Capture::table})
        catalog::remove_where(table, "pkey", capture.id);
    if (drop_changes)
        pg::drop_table(capture.change_table);
}

Vec<const char *> blind_spots(const Capture &capture)
{
    Vec<const char *> spots = trigger_problems(capture);
    // Other extensions make child tables without firing an event trigger.
    if (const char *reason = pg::exists(capture.source) ? untrackable(capture.source) : nullptr)
        spots.push(psprintf("Rows of %s go unseen: %s.", pg::qualified_name(capture.source), reason));
    if (is_counter_behind(capture))
        spots.push("Nothing is captured, because cdc_scd.version_counter has not been restored.");
    return spots;
}

void note_gap(Capture &capture, const char *reason)
{
    capture.gap_version = draw_marker();
    capture.gap_reason = reason;
    capture.complete_from.reset();
    catalog::save(capture);
    catalog::log_schema_change(capture.id, psprintf("rows went unseen: %s", reason));
    warn(psprintf("cdc_scd can no longer vouch for the changes to %s: %s", pg::qualified_name(capture.source), reason),
         "Its flows stop until cdc_scd.repair() is called for each.");
}

void note_trigger_state(Capture &capture, Oid touched)
{
    const char *problem = find_lapse(capture, touched);
    if ((problem == nullptr) == capture.complete_from.has_value())
        return;
    if (problem == nullptr) {
        report_missed_changes(capture, InvalidOid);
        mark_complete(capture);
        return;
    }
    capture.complete_from.reset();
    catalog::save(capture);
    // Already now, as the table whose triggers are off may be dropped or detached instead of mended.
    note_misses(capture);
    catalog::log_schema_change(capture.id, problem);
}

} // namespace cdc::capture
