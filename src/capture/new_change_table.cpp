#include "capture/new_change_table.h"

#include "capture/change_table.h"
#include "capture/column_mirror.h"
#include "capture/context.h"
#include "capture/versions.h"
#include "catalog/store.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/session.h"

namespace cdc::capture {
namespace {

constexpr const char *too_wide_hint = "Capture fewer columns, with columns or except_columns.";

// TOAST cannot shrink a row below this. A source that fits a page must not overflow it in the change table.
void require_row_to_fit(Oid source, const Vec<pg::Column> &columns)
{
    Size size = MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(columns.size()));
    for (const pg::Column &column : columns) {
        int16 length = 0;
        bool by_value = false;
        char align = 0;
        get_typlenbyvalalign(column.type.oid, &length, &by_value, &align);
        size = length > 0 ? att_align_nominal(size, align) + length : size + 1;
        // Unlike the source's own values, a context has had no room in the source's row.
        size += same_text(column.name, context_column_name) ? MAXALIGN(TOAST_POINTER_SIZE) : 0;
    }
    size += strlen("update_postimage");
    if (size > MaxHeapTupleSize)
        fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
             psprintf("a change to %s could take %zu bytes, and the limit for a row is %zu", pg::qualified_name(source),
                      size, static_cast<Size>(MaxHeapTupleSize)),
             too_wide_hint);
}

bool is_same(const pg::Column &a, const pg::Column &b)
{
    return same_text(a.name, b.name) && a.type == b.type && a.not_null == b.not_null;
}

bool is_left_behind(Oid table, Oid owner)
{
    if (get_rel_relkind(table) != RELKIND_RELATION || get_rel_persistence(table) != RELPERSISTENCE_PERMANENT ||
        pg::owner_of(table) != owner || catalog::is_in_use(table))
        return false;
    const Vec<pg::Column> has = pg::columns_of(table);
    const Vec<pg::Column> added = added_columns();
    return has.size() >= added.size() && has[added.size() - 1].attnum == added.size() &&
           std::equal(added.begin(), added.end(), has.begin(), is_same) && pg::is_unique_on(table, change_order());
}

// Changes that are in it can stay only if they are this database's, and have the very columns wanted.
bool can_carry_on(Oid table, const Vec<pg::Column> &columns)
{
    const Vec<pg::Column> has = pg::columns_of(table);
    const bool from_elsewhere = has_change_in(table, {draw_marker()});
    return !from_elsewhere && std::equal(has.begin(), has.end(), columns.begin(), columns.end(), is_same);
}

bool is_empty(Oid table)
{
    return !has_change_in(table, {PG_INT64_MIN});
}

void reshape(Oid table, const Vec<pg::Column> &columns)
{
    for (const pg::Column &has : pg::columns_of(table)) {
        const pg::Column *wanted = pg::named(columns, has.name);
        if (wanted == nullptr || !is_same(*wanted, has))
            pg::execute_ddl(pg::Sql() << "ALTER TABLE " << pg::Table{table} << " DROP COLUMN " << pg::Ident{has.name});
    }
    for (const pg::Column &wanted : columns) {
        if (!pg::find_column(table, wanted.name))
            pg::add_column(table, wanted.name, wanted.type, nullptr);
    }
}

void take_over(Oid table, Oid owner, const Vec<pg::Column> &columns)
{
    const auto refuse = [&](const char *why) {
        fail(ERRCODE_DUPLICATE_TABLE,
             psprintf("cannot create change table %s: the name is taken", pg::qualified_name(table)),
             "Drop or rename that relation, or call cdc_scd.track() with another change_table.", why);
    };
    if (!is_left_behind(table, owner))
        refuse(nullptr);
    pg::lock_existing(table, ShareRowExclusiveLock);
    if (catalog::is_in_use(table))
        refuse(nullptr);

    if (is_empty(table))
        reshape(table, columns);
    else if (!can_carry_on(table, columns))
        refuse("It holds changes with other columns, or from another database.");
    if (const Vec<const char *> additions = ignored_additions(table); !additions.empty())
        refuse(psprintf("It has %s, which a change table cannot have.", additions[0]));
    pg::revoke_grants(table);
}

// <source>_changes, unless that is too long, or another capture's as after a table swap. A name that we make up instead
// must not be refused, nor lead to another table's changes.
pg::TableName default_name(Oid source)
{
    bool made_up = pg::must_shorten(source, "changes");
    return pg::name_beside(source, "changes", [&](Oid holder) {
        made_up = made_up || catalog::find<Capture>("by_change_table", holder);
        return !made_up || (is_left_behind(holder, pg::owner_of(source)) && is_empty(holder));
    });
}

} // namespace

Oid provide_change_table(Oid source, std::optional<pg::TableName> name, const Vec<pg::Column> &columns)
{
    pg::require_room(psprintf("the change table of %s", pg::qualified_name(source)), columns, too_wide_hint);
    require_row_to_fit(source, columns);

    const pg::TableName chosen = name ? *name : default_name(source);
    if (const Oid existing = chosen.lookup(); OidIsValid(existing)) {
        take_over(existing, pg::owner_of(source), columns);
        return existing;
    }
    // Purging deletes from one end all the time, so vacuum should not wait for a share of a large table.
    const Oid table = pg::create_table(chosen, columns, "autovacuum_vacuum_scale_factor = 0.05");
    // Inserts skip the uniqueness check, so the index would search every full page for duplicates.
    pg::add_primary_key(table, change_order(), "deduplicate_items = off");
    pg::set_owner(table, pg::owner_of(source));
    return table;
}

pg::Column context_column_beside(Span<pg::Column> columns)
{
    const auto taken = [&](const char *name) { return pg::named(columns, name) != nullptr; };
    return {taken(context_column_name) ? pg::numbered_name(context_column_name, taken) : context_column_name,
            pg::plain_type(JSONBOID)};
}

void add_context_column(Capture &capture)
{
    settle_changes(capture);
    Vec<pg::Column> columns = pg::columns_of(capture.change_table);
    const pg::Column added = columns.push(context_column_beside(columns));
    require_row_to_fit(capture.source, columns);
    // Its owner may lack the right to name its schema.
    pg::privileged([&] { pg::add_column(capture.change_table, added.name, added.type, nullptr); });
    capture.context_column = added.name;
}

} // namespace cdc::capture
