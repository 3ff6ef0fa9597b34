#include "target/tables.h"

#include "catalog/store.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/index_cursor.h"
#include "pg/session.h"

namespace cdc::target {
namespace {

using pg::plain_type;
using pg::Sql;
using pg::Table;

// The user's own table may have any type that these values can be assigned to.
bool is_only_assigned(const Flow &flow, const char *name)
{
    return same_text(name, flow.options.surrogate_key) || same_text(name, flow.options.batch_id_column) ||
           same_text(name, flow.options.is_current_column);
}

Vec<pg::Column> target_columns(const Flow &flow, const Offer &offer)
{
    const FlowOptions &options = flow.options;
    Vec<pg::Column> columns = flow.is_stream() ? stream_columns() : Vec<pg::Column>{};
    const auto add = [&](const char *name, pg::Type type, bool not_null) {
        if (name != nullptr)
            columns.push({name, type, not_null});
    };

    add(options.surrogate_key, plain_type(INT8OID), true);
    for (const FlowColumn &column : flow.columns)
        add(column.target_name, offer.find(column.id)->type, column.key_position.has_value());
    for (const FlowColumn &column : flow.columns)
        add(column.previous_name, offer.find(column.id)->type, false);

    const pg::Type instant = offer.instant_type(flow);
    add(options.valid_from_column, instant, true);
    add(options.valid_to_column, instant, false);
    add(options.is_current_column, plain_type(options.flag_true != nullptr ? TEXTOID : BOOLOID), true);
    add(options.is_deleted_column, plain_type(BOOLOID), true);
    add(options.batch_id_column, plain_type(INT8OID), false);

    for (const pg::Column &column : columns) {
        if (pg::named(columns, column.name) != &column)
            fail(ERRCODE_DUPLICATE_COLUMN, psprintf("the target would have two columns named \"%s\"", column.name),
                 "Rename the added column with meta_columns, or leave the source's out with except_columns.");
    }
    return columns;
}

const char *unusable(const Flow &flow, Oid table)
{
    const char kind = get_rel_relkind(table);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
        return "it is not a table";
    if (find_flow(table))
        return "it is the target of a flow already";
    if (catalog::find<Capture>("by_change_table", table))
        return "it is a change table";

    if (!flow.is_stream() && pg::has_inheritance_children(table))
        return "it has inheritance children";

    for (const Oid leaf : pg::leaves_of(table, AccessShareLock)) {
        if (get_rel_relkind(leaf) != RELKIND_RELATION || get_rel_persistence(leaf) != RELPERSISTENCE_PERMANENT)
            return "its rows are not all in permanent, local tables";
    }
    bool has_rows = false;
    pg::with_latest_snapshot([&](Snapshot) {
        has_rows = pg::query_value(Sql() << "SELECT 1 FROM " << Table{table} << " LIMIT 1").has_value();
    });
    return has_rows ? "it is not empty" : nullptr;
}

void adopt(const Flow &flow, Oid table, const Vec<pg::Column> &columns)
{
    if (const char *reason = unusable(flow, table))
        fail(ERRCODE_DUPLICATE_TABLE,
             psprintf("%s already exists, and cannot be the target because %s", pg::qualified_name(table), reason),
             "Name a new table, or an empty one with the right columns.");

    for (const pg::Column &wanted : columns) {
        const std::optional<pg::Column> existing = pg::find_column(table, wanted.name);
        if (!existing)
            fail(ERRCODE_UNDEFINED_COLUMN,
                 psprintf("the existing target %s has no column \"%s\"", pg::qualified_name(table), wanted.name),
                 psprintf("Add it as %s, or leave it out with except_columns or meta_columns.",
                          pg::type_name(wanted.type)));
        if (!is_only_assigned(flow, wanted.name) ||
            !can_coerce_type(1, &wanted.type.oid, &existing->type.oid, COERCION_ASSIGNMENT))
            require_to_fit(table, *existing, wanted.type);
    }
}

const char *describe(pg::Type type)
{
    return pg::compares_by_bytes(type.collation)
               ? pg::type_name(type)
               : psprintf("%s COLLATE %s", pg::type_name(type), pg::collation_name(type.collation));
}

} // namespace

Vec<pg::Column> stream_columns()
{
    return {{"_commit_version", plain_type(INT8OID), true},
            {"_commit_timestamp", plain_type(TIMESTAMPTZOID), true},
            {"_ordinal", plain_type(INT8OID), true},
            {"_operation", plain_type(TEXTOID), true},
            {"_is_update", plain_type(BOOLOID), true}};
}

bool is_added_column(const Flow &flow, const char *name)
{
    const FlowOptions &options = flow.options;
    if (flow.is_stream())
        return pg::named(stream_columns(), name) != nullptr;
    return has_name(Vec<const char *>{options.surrogate_key, options.valid_from_column, options.valid_to_column,
                                      options.is_current_column, options.is_deleted_column, options.batch_id_column},
                    name);
}

bool fits(pg::Type existing, pg::Type wanted)
{
    // A string that is too long is an error, but a number or a time would be rounded.
    const bool strings = pg::interchangeable(existing.oid, TEXTOID) && pg::interchangeable(wanted.oid, TEXTOID);
    const bool same_equality = existing.collation == wanted.collation ||
                               (pg::compares_by_bytes(existing.collation) && pg::compares_by_bytes(wanted.collation));
    return same_equality && (strings || (existing.oid == wanted.oid && pg::widens(wanted, existing)));
}

void require_to_fit(Oid table, const pg::Column &existing, pg::Type wanted)
{
    if (!fits(existing.type, wanted))
        fail(ERRCODE_DATATYPE_MISMATCH,
             psprintf("column \"%s\" of %s has type %s, where the flow needs %s", existing.name,
                      pg::qualified_name(table), describe(existing.type), describe(wanted)),
             "Alter the column's type, or rename it out of the way.");
}

bool create_or_adopt(Flow &flow, const Offer &offer, pg::TableName name)
{
    const Vec<pg::Column> columns = target_columns(flow, offer);
    if (OidIsValid(flow.target())) {
        adopt(flow, flow.target(), columns);
        return false;
    }
    pg::require_room(name.qualified(), columns, "Hold fewer columns, with columns or except_columns.");
    // Room on the page lets an update, such as closing a version, leave the indexes alone.
    flow.options.target = pg::create_table(name, columns, flow.is_stream() ? nullptr : "fillfactor = 90");
    return true;
}

void add_keys(const Flow &flow, const Offer &offer)
{
    pg::add_primary_key(flow.target(), flow.is_stream() ? Vec<const char *>{"_commit_version", "_ordinal"}
                                                        : Layout(flow, offer).target_order());
    if (flow.options.surrogate_key != nullptr)
        pg::execute_ddl(Sql() << "ALTER TABLE " << Table{flow.target()} << " ADD UNIQUE ("
                              << pg::Ident{flow.options.surrogate_key} << ")");
}

void ensure_index(const Layout &layout)
{
    const Vec<const char *> order = layout.target_order();
    if (pg::has_ordered_index(layout.flow.target(), order))
        return;
    for (const char *name : order)
        pg::required_column(layout.flow.target(), name);
    ereport(NOTICE, errmsg("creating an index on %s (%s), by which batches find their rows", layout.flow.name(),
                           pg::name_list(order)));
    pg::add_index(layout.flow.target(), order);
}

void check_constraints_at_once(Oid target)
{
    if (!InSecurityRestrictedOperation())
        return;
    Sql names;
    pg::Separator comma;
    for (const Oid oid : oids_of(find_all_inheritors(target, RowExclusiveLock, nullptr))) {
        Relation table = table_open(oid, NoLock);
        for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; i++) {
            if (table->trigdesc->triggers[i].tgdeferrable)
                names << comma() << pg::constraint_name(table->trigdesc->triggers[i].tgconstraint);
        }
        table_close(table, NoLock);
    }
    if (*names.text() != '\0')
        pg::execute(Sql() << "SET CONSTRAINTS " << names.text() << " IMMEDIATE");
}

} // namespace cdc::target
