#include "capture/mirror.h"

#include "capture/column_mirror.h"
#include "capture/context.h"
#include "capture/track.h"
#include "capture/versions.h"
#include "catalog/store.h"
#include "pg/session.h"
#include "pg/value_text.h"

namespace cdc::capture {
namespace {

void with_mirror(Capture &capture, Callback<void(ColumnMirror &)> body)
{
    pg::as_owner(pg::owner_of(capture.change_table), nullptr, [&] {
        ColumnMirror mirror(capture);
        body(mirror);
        mirror.finish();
    });
}

// Changes the first column of the table's capture that passes the test, if there is one. Only then does it take locks.
void change_column(Oid source, Callback<bool(Span<CaptureColumn>, const CaptureColumn &)> test,
                   Callback<void(CaptureColumn &)> change)
{
    const auto find = [&](const std::optional<Capture> &capture) {
        const Vec<CaptureColumn> columns = catalog::select<CaptureColumn>("pkey", capture ? capture->id : 0);
        return columns.find([&](const CaptureColumn &column) { return test(columns, column); });
    };
    if (find(find_capture(source)) == nullptr)
        return;
    const std::optional<Capture> capture = lock_capture(source);
    if (CaptureColumn *column = find(capture)) {
        settle_changes(*capture);
        change(*column);
        catalog::save(*column);
    }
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
        if (!original || (column.state == ColumnState::Live &&
                          (!stored || stored->type != pg::holding_type(stored->type, original->type))))
            return false;
    }
    return known == pg::columns_of(capture.source).size() && (!capture.context || context_position(capture));
}

void mirror_columns(Capture &capture, const Migration &migration)
{
    with_mirror(capture, [&](ColumnMirror &mirror) {
        const Vec<pg::Column> source = pg::columns_of(capture.source);
        mirror.drop_missing(source);
        for (const pg::Column &column : source)
            mirror.follow(column, migration);
    });
}

void mirror_drop(Capture capture, const char *column)
{
    with_mirror(capture, [&](ColumnMirror &mirror) {
        if (CaptureColumn *known = mirror.find(column))
            mirror.drop(*known, psprintf("dropped column %s", quote_identifier(column)));
    });
}

void mirror_successions(Capture capture)
{
    with_mirror(capture, [](ColumnMirror &mirror) { mirror.pass_on_former_names(); });
}

void mirror_retirement(Capture capture, const char *column, const char *new_name, bool still_written)
{
    with_mirror(capture, [&](ColumnMirror &mirror) {
        if (CaptureColumn *known = mirror.find(column)) {
            known->filled_from = still_written && known->state == ColumnState::Live ? new_name : nullptr;
            mirror.drop(*known, psprintf("dropped column %s", quote_identifier(column)));
        }
        mirror.add_excluded(new_name);
        mirror.pass_on_former_names();
    });
}

void finish_retirement(Oid source, const char *new_name)
{
    change_column(
        source,
        [&](Span<CaptureColumn>, const CaptureColumn &column) { return same_text(column.filled_from, new_name); },
        [](CaptureColumn &column) {
            column.filled_from = nullptr;
            column.lost_after = draw_marker();
        });
}

void finish_succession(Oid source, const char *name)
{
    const auto has_passed_to_it = [&](Span<CaptureColumn> columns, const CaptureColumn &column) {
        return columns.find([&](const CaptureColumn &heir) {
            return heir.id == column.successor && heir.state == ColumnState::Live && same_text(heir.source_name, name);
        }) != nullptr;
    };
    change_column(source, has_passed_to_it, [](CaptureColumn &column) { column.succeeded_at = draw_marker(); });
}

void mirror_rename(Capture capture, const char *from, const char *to)
{
    with_mirror(capture, [&](ColumnMirror &mirror) {
        if (CaptureColumn *known = mirror.find(from))
            mirror.rename(*known, to);
    });
}

void release_types(const Capture &capture, Span<const char *> stored_names)
{
    settle_changes(capture);
    Vec<pg::Conversion> conversions;
    for (const char *name : stored_names)
        conversions.push({capture.change_table, name, pg::plain_type(TEXTOID)});
    pg::as_owner(pg::owner_of(capture.change_table), nullptr, [&] { pg::convert_columns(conversions); });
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
