#include "model/helper_table.h"

#include "catalog/store.h"
#include "model/column_fit.h"
#include "pg/ddl.h"
#include "pg/error.h"

namespace cdc {
namespace {

constexpr const char *comment_start = "Kept by cdc_scd for flow ";

bool has_comment_starting(Oid table, const char *start)
{
    const char *comment = GetComment(table, RelationRelationId, 0);
    return comment != nullptr && strncmp(comment, start, strlen(start)) == 0;
}

// Whether an earlier flow of this owner left the table behind. A dump may have been made without comments.
bool is_left_behind(Oid table, const Vec<pg::Column> &columns)
{
    if (get_rel_relkind(table) != RELKIND_RELATION || pg::owner_of(table) != GetUserId() || catalog::is_in_use(table))
        return false;
    const Vec<pg::Column> has = pg::columns_of(table);
    return has_comment_starting(table, comment_start) ||
           std::equal(
               has.begin(), has.end(), columns.begin(), columns.end(),
               [](const pg::Column &a, const pg::Column &b) { return same_text(a.name, b.name) && a.type == b.type; });
}

void take_over(Oid table, const char *suffix, const Vec<pg::Column> &columns)
{
    if (!is_left_behind(table, columns))
        fail(ERRCODE_DUPLICATE_TABLE,
             psprintf("cannot create %s table %s: the name is taken", suffix, pg::qualified_name(table)),
             "Drop or rename that relation.");
    for (const pg::Column &wanted : columns) {
        if (const std::optional<pg::Column> existing = pg::find_column(table, wanted.name))
            require_to_fit(table, *existing, wanted.type);
        else
            pg::add_column(table, wanted.name, wanted.type, nullptr);
    }
    pg::revoke_grants(table);
}

Oid create_at(const Flow &flow, pg::TableName name, const Vec<pg::Column> &columns, const char *comment)
{
    pg::require_room(name.qualified(), columns, "Hold fewer columns, with columns or except_columns.");
    const Oid table = pg::create_table(name, columns);
    pg::set_comment(table, psprintf("%s%s: %s", comment_start, flow.name(), comment));
    return table;
}

} // namespace

Oid create_helper_table(const Flow &flow, const char *suffix, const Vec<pg::Column> &columns, const char *comment)
{
    const pg::TableName name = pg::name_beside(flow.target(), suffix, [&](Oid holder) {
        return is_left_behind(holder, columns) && pg::drop_unless_needed([&] { pg::drop_table(holder); });
    });
    return create_at(flow, name, columns, comment);
}

Oid provide_kept_table(const Flow &flow, const char *suffix, const Vec<pg::Column> &columns, const char *comment,
                       Callback<void(Oid)> finish)
{
    const pg::TableName name = pg::name_beside(flow.target(), suffix, [&](Oid holder) {
        // A shortened name may be that of a similar target's table.
        const char *start = psprintf("%s%s:", comment_start, flow.name());
        return !pg::must_shorten(flow.target(), suffix) ||
               (is_left_behind(holder, columns) && has_comment_starting(holder, start));
    });
    if (const Oid existing = name.lookup(); OidIsValid(existing)) {
        take_over(existing, suffix, columns);
        return existing;
    }
    const Oid table = create_at(flow, name, columns, comment);
    finish(table);
    return table;
}

void identify_rows_by_all_columns(Oid table)
{
    pg::execute_ddl(pg::Sql() << "ALTER TABLE " << pg::Table{table} << " REPLICA IDENTITY FULL");
}

void require_helper_table(const Flow &flow, Oid table, const char *what)
{
    if (!pg::exists(table))
        fail(ERRCODE_UNDEFINED_TABLE, psprintf("%s flow %s was dropped", what, flow.name()),
             "The flow cannot go on without it. Call cdc_scd.drop_flow(), and create the flow again with adopt => "
             "true.");
}

} // namespace cdc
