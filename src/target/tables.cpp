#include "target/tables.h"

#include "capture/change_table.h"
#include "catalog/store.h"
#include "model/column_fit.h"
#include "pg/ddl.h"
#include "pg/error.h"
#include "pg/indexed_leaves.h"
#include "pg/session.h"
#include "target/adoption.h"
#include "target/as_of.h"
#include "target/ledger.h"

namespace cdc::target {
namespace {

using pg::Sql;
using pg::Table;

// With the types that the source offers, as the target may not be there yet.
Vec<TargetColumn> wanted_columns(const Flow &flow, const Offer &offer)
{
    Vec<pg::Type> types;
    for (const FlowColumn *column : flow.held_columns())
        types.push(offer.find(column->id)->type);
    types.push(offer.instant_type(flow));

    Vec<TargetColumn> columns = Shape(flow, types).present();
    for (const TargetColumn &column : columns) {
        if (columns.find([&](const TargetColumn &other) { return same_text(other.name, column.name); }) != &column)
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
    return nullptr;
}

void require_usable(const Flow &flow, bool adopts)
{
    const Oid table = flow.target();
    const char *reason = unusable(flow, table);
    const char *hint = find_flow(table) && !flow.is_stream()
                           ? "Name another table, or give or_alter => true to change that flow."
                           : "Name a new table, or an empty one with the right columns.";
    if (reason == nullptr && !adopts && pg::has_rows(table)) {
        reason = "it is not empty";
        hint = flow.is_stream() ? hint
                                : "Give adopt => true to keep its rows and carry on from them, or name a new table.";
    }
    if (reason != nullptr)
        fail(ERRCODE_DUPLICATE_TABLE,
             psprintf("%s already exists, and cannot be the target because %s", pg::qualified_name(table), reason),
             hint);
}

// As with flag_values => '1,0' and a smallint.
bool has_flags_of_type(const FlowOptions &options, pg::Type type)
{
    const auto is_value = [&](const char *text) {
        bool is_same = false;
        pg::attempt([&] { is_same = same_text(pg::to_text(pg::from_text(text, type), type.oid), text); });
        return is_same;
    };
    return options.flag_true != nullptr && is_value(options.flag_true) && is_value(options.flag_false);
}

void require_columns(const FlowOptions &options, Span<TargetColumn> columns)
{
    const Oid table = options.target;
    for (const TargetColumn &wanted : columns) {
        const std::optional<pg::Column> existing = pg::find_column(table, wanted.name);
        if (!existing)
            fail(ERRCODE_UNDEFINED_COLUMN,
                 psprintf("the existing target %s has no column \"%s\"", pg::qualified_name(table), wanted.name),
                 psprintf("Add it as %s, or leave it out with except_columns or meta_columns.",
                          pg::type_name(wanted.type)));
        if (wanted.role->name == &FlowOptions::is_current_column && has_flags_of_type(options, existing->type))
            continue;
        if (!wanted.role->is(Role::Assignable) ||
            !can_coerce_type(1, &wanted.type.oid, &existing->type.oid, COERCION_ASSIGNMENT))
            require_to_fit(table, *existing, wanted.type);
    }
}

void use_existing_table(Flow &flow, const Offer &offer, bool adopts)
{
    require_usable(flow, adopts);
    if (adopts)
        take_spellings(flow);
    const Vec<TargetColumn> wanted = wanted_columns(flow, offer);
    if (adopts)
        complete_shape(flow, wanted);
    require_columns(flow.options, wanted);
}

void create_table(Flow &flow, const Offer &offer, pg::TableName name)
{
    Vec<pg::Column> columns;
    for (const TargetColumn &column : wanted_columns(flow, offer))
        columns.push({column.name, column.type, column.not_null});
    pg::require_room(name.qualified(), columns, "Hold fewer columns, with columns or except_columns.");
    // Room on the page lets an update, such as closing a period, leave the indexes alone.
    flow.options.target = pg::create_table(name, columns, flow.is_stream() ? nullptr : "fillfactor = 90");
}

} // namespace

bool provide_target(Flow &flow, const Offer &offer, pg::TableName name, bool adopts)
{
    const bool created = !OidIsValid(flow.target());
    if (created)
        create_table(flow, offer, name);
    else
        use_existing_table(flow, offer, adopts);
    if (flow.is_stream())
        return created;

    create_ledger(flow, offer);
    if (flow.keeps_history())
        create_as_of(flow.options);
    if (!created)
        ensure_index(Layout(flow, offer));
    return created;
}

void add_keys(const Flow &flow)
{
    pg::add_primary_key(flow.target(), flow.is_stream() ? capture::change_order() : flow.target_order());
    if (flow.options.surrogate_key != nullptr)
        pg::execute_ddl(Sql() << "ALTER TABLE " << Table{flow.target()} << " ADD UNIQUE ("
                              << pg::Ident{flow.options.surrogate_key} << ")");
}

void ensure_index(const Layout &layout)
{
    const Vec<const char *> order = layout.flow.target_order();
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
