#include "capture/mirror.h"

#include "capture/recorder.h"
#include "capture/track.h"
#include "capture/transaction.h"
#include "capture/versions.h"
#include "catalog/store.h"
#include "pg/ddl.h"
#include "pg/session.h"
#include "pg/value_text.h"

namespace cdc::capture {
namespace {

bool is_virtual(Oid table, const pg::Column &column)
{
    Relation relation = table_open(table, NoLock);
    const bool result = pg::is_virtual(TupleDescAttr(RelationGetDescr(relation), column.position()));
    table_close(relation, NoLock);
    return result;
}

// The change table's owner may lack the right to name its schema, or a new type's. Only for DDL that runs nobody's
// code.
void privileged(Action ddl)
{
    pg::as_owner(BOOTSTRAP_SUPERUSERID, nullptr, ddl);
}

// Buffered rows have the change table's present shape. The lock waits for running batches.
void settle_changes(const Capture &capture)
{
    LockRelationOid(capture.change_table, AccessExclusiveLock);
    stamp_early();
    CacheInvalidateRelcacheByRelid(capture.change_table);
}

class Mirror {
public:
    explicit Mirror(const Capture &capture)
        : capture_(capture), columns_(catalog::select<CaptureColumn>("pkey", capture.id))
    {
    }

    CaptureColumn *find(const char *name) const
    {
        return columns_.find([&](const CaptureColumn &c) { return c.in_source() && same_text(c.source_name, name); });
    }

    void drop_missing(const Vec<pg::Column> &source);
    void follow(const pg::Column &column, const Migration &migration);
    void drop(CaptureColumn &column, const char *description);
    void rename(CaptureColumn &column, const char *to);
    void add(const pg::Column &column, bool captured, bool has_own_values);

    // Where the columns lie whose values must still be recorded.
    const Vec<int> &unrecorded() const { return unrecorded_; }

private:
    void begin_step(const char *description);
    void retire(CaptureColumn &column);
    const char *claim_name(const char *name);

    const Capture &capture_;
    Vec<CaptureColumn> columns_;
    Vec<int> unrecorded_;
    bool begun_ = false;
};

void Mirror::begin_step(const char *description)
{
    if (!std::exchange(begun_, true))
        settle_changes(capture_);
    catalog::log_schema_change(capture_.id, description);
}

void Mirror::drop_missing(const Vec<pg::Column> &source)
{
    for (CaptureColumn &column : columns_) {
        if (column.in_source() && pg::named(source, column.source_name) == nullptr)
            drop(column, psprintf("dropped column %s", quote_identifier(column.source_name)));
    }
}

void Mirror::drop(CaptureColumn &column, const char *description)
{
    begin_step(description);
    if (std::exchange(column.state, ColumnState::Dropped) == ColumnState::Live)
        column.lost_after = draw_marker();
    catalog::save(column);
}

void Mirror::retire(CaptureColumn &column)
{
    if (pg::find_column(capture_.change_table, column.stored_name)) {
        const char *name = pg::free_column_name(capture_.change_table, column.source_name);
        privileged([&] { pg::rename_column(capture_.change_table, column.stored_name, name); });
        pg::release_type(capture_.change_table, name);
        column.stored_name = name;
    } else {
        column.stored_name = nullptr;
    }
    column.state = ColumnState::Retired;
    catalog::save(column);
}

// Frees the name in the change table, or else finds another.
const char *Mirror::claim_name(const char *name)
{
    for (CaptureColumn &column : columns_) {
        if (column.state == ColumnState::Dropped && same_text(column.source_name, name))
            retire(column);
    }
    return pg::find_column(capture_.change_table, name) ? pg::free_column_name(capture_.change_table, name) : name;
}

void Mirror::rename(CaptureColumn &column, const char *to)
{
    begin_step(psprintf("renamed column %s to %s", quote_identifier(column.source_name), quote_identifier(to)));
    if (column.state == ColumnState::Live) {
        const char *stored = same_text(column.stored_name, to) ? to : claim_name(to);
        if (!same_text(column.stored_name, stored))
            privileged([&] { pg::rename_column(capture_.change_table, column.stored_name, stored); });
        column.stored_name = stored;
    }
    column.source_name = to;
    catalog::save(column);
}

void Mirror::add(const pg::Column &column, bool captured, bool has_own_values)
{
    CaptureColumn added;
    added.capture_id = capture_.id;
    added.id = ColumnId{columns_.empty() ? 1 : number_of(columns_.back().id) + 1};
    added.state = captured ? ColumnState::Live : ColumnState::Excluded;
    added.source_name = column.name;
    if (captured) {
        for (const CaptureColumn &earlier : columns_) {
            if (earlier.state == ColumnState::Dropped && earlier.stored_name != nullptr &&
                same_text(earlier.source_name, column.name))
                added.predecessor = earlier.id;
        }
        added.stored_name = claim_name(column.name);
        added.initial_value = has_own_values ? nullptr : pg::stored_default(capture_.source, column);
        const auto add_column = [&] {
            pg::add_column(capture_.change_table, added.stored_name, column.type, added.initial_value);
        };
        if (added.initial_value != nullptr && pg::is_user_defined(column.type.oid))
            add_column();
        else
            privileged(add_column);
        if (has_own_values)
            unrecorded_.push(position_of(capture_, added));
    }
    catalog::save(added);
    columns_.push(added);
}

void Mirror::follow(const pg::Column &column, const Migration &migration)
{
    CaptureColumn *known = find(column.name);
    const char *name = quote_identifier(column.name);
    const bool captured = known != nullptr ? known->state == ColumnState::Live : capture_.all_columns;
    const bool wanted = migration.selection ? has_name(*migration.selection, column.name) : captured;

    if (known == nullptr) {
        begin_step(psprintf("added column %s %s", name, pg::type_name(column.type)));
        add(column, wanted, migration.rewritten || is_virtual(capture_.source, column));
    } else if (wanted != captured) {
        drop(*known, psprintf(wanted ? "began to capture column %s" : "ceased to capture column %s", name));
        add(column, wanted, true);
    } else if (captured) {
        const std::optional<pg::Column> stored = pg::find_column(capture_.change_table, known->stored_name);
        // A virtual column is computed anew in its new type, not converted.
        if (!stored || has_name(migration.recomputed, column.name) || !pg::widens(stored->type, column.type) ||
            (stored->type != column.type && is_virtual(capture_.source, column))) {
            drop(*known,
                 psprintf("retyped column %s to %s, retiring its old values", name, pg::type_name(column.type)));
            add(column, true, true);
        } else if (stored->type != column.type) {
            begin_step(psprintf("widened column %s to %s", name, pg::type_name(column.type)));
            pg::convert_column(capture_.change_table, known->stored_name, column.type);
            known->initial_value = pg::widened_text(known->initial_value, stored->type.oid);
            catalog::save(*known);
        }
    }
}

void with_mirror(const Capture &capture, Callback<void(Mirror &)> body)
{
    pg::as_owner(pg::owner_of(capture.change_table), nullptr, [&] {
        Mirror mirror(capture);
        body(mirror);
    });
}

} // namespace

bool is_mirrored(const Capture &capture)
{
    int known = 0;
    for (const CaptureColumn &column : catalog::select<CaptureColumn>("pkey", capture.id)) {
        if (!column.in_source())
            continue;
        known++;
        const std::optional<pg::Column> original = pg::find_column(capture.source, column.source_name);
        const std::optional<pg::Column> stored = pg::find_column(capture.change_table, column.stored_name);
        if (!original || (column.state == ColumnState::Live && (!stored || stored->type != original->type)))
            return false;
    }
    return known == pg::columns_of(capture.source).size();
}

void mirror_columns(Capture &capture, const Migration &migration)
{
    with_mirror(capture, [&](Mirror &mirror) {
        const Vec<pg::Column> source = pg::columns_of(capture.source);
        mirror.drop_missing(source);
        for (const pg::Column &column : source)
            mirror.follow(column, migration);

        if (!mirror.unrecorded().empty()) {
            record_new_values(capture, mirror.unrecorded());
            stamp_early();
            capture.exact_from = draw_marker();
            catalog::save(capture);
        }
    });
}

void mirror_drop(const Capture &capture, const char *column)
{
    with_mirror(capture, [&](Mirror &mirror) {
        if (CaptureColumn *known = mirror.find(column))
            mirror.drop(*known, psprintf("dropped column %s", quote_identifier(column)));
    });
}

void mirror_retirement(const Capture &capture, const char *column, const char *new_name, bool still_written)
{
    with_mirror(capture, [&](Mirror &mirror) {
        if (CaptureColumn *known = mirror.find(column)) {
            known->filled_from = still_written && known->state == ColumnState::Live ? new_name : nullptr;
            mirror.drop(*known, psprintf("dropped column %s", quote_identifier(column)));
        }
        mirror.add({new_name, {}}, false, false);
    });
}

void finish_retirement(Oid source, const char *new_name)
{
    const auto find = [&](const std::optional<Capture> &capture) {
        return catalog::select<CaptureColumn>("pkey", capture ? capture->id : 0).find([&](const CaptureColumn &column) {
            return same_text(column.filled_from, new_name);
        });
    };
    if (find(find_capture(source)) == nullptr)
        return;
    const std::optional<Capture> capture = lock_capture(source);
    if (CaptureColumn *column = find(capture)) {
        settle_changes(*capture);
        column->filled_from = nullptr;
        column->lost_after = draw_marker();
        catalog::save(*column);
    }
}

void mirror_rename(const Capture &capture, const char *from, const char *to)
{
    with_mirror(capture, [&](Mirror &mirror) {
        if (CaptureColumn *known = mirror.find(from))
            mirror.rename(*known, to);
    });
}

void mirror_label_rename(Oid type, const char *from, const char *to)
{
    for (CaptureColumn &column : catalog::select_all<CaptureColumn>()) {
        if (column.initial_value == nullptr)
            continue;
        const Oid change_table = catalog::get<Capture>(column.capture_id).change_table;
        const std::optional<pg::Column> stored = pg::find_column(change_table, column.stored_name);
        if (!stored || !pg::is_user_defined(stored->type.oid))
            continue;
        const char *text = column.initial_value;
        // A composite type may have changed since, and that must not fail this statement.
        pg::attempt([&] { text = pg::relabelled_text(text, stored->type.oid, type, from, to); });
        if (std::exchange(column.initial_value, text) != text)
            catalog::save(column);
    }
}

} // namespace cdc::capture
